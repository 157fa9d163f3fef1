//! The criterion, and the report that every kind of model ends in.

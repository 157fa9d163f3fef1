/* Registers the one routine, which savvy exports from rust/src/lib.rs. */

#include <stdint.h>

#include <Rinternals.h>

SEXP savvy_run__ffi(SEXP request, SEXP arrays, SEXP pause);

/* R may not jump over Rust's frames. So savvy returns a message, or a jump to resume, with its lowest bit set. */
static SEXP run(SEXP request, SEXP arrays, SEXP pause) {
    uintptr_t tagged = (uintptr_t)savvy_run__ffi(request, arrays, pause);
    SEXP value = (SEXP)(tagged & ~(uintptr_t)1);
    if (tagged & 1) {
        if (TYPEOF(value) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(value));
        R_ContinueUnwind(value);
    }
    return value;
}

void R_init_pncrit(DllInfo *dll) {
    static const R_CallMethodDef routines[] = {{"native_run", (DL_FUNC)&run, 3}, {NULL, NULL, 0}};
    R_registerRoutines(dll, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(dll, FALSE);
}

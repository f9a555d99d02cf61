/* Calls the generated function on each row, as a C program would. It is built apart, so nothing is inlined. */
#include <string.h>

#define BN_HEADER_ONLY
#include "bn.c"

void answer_rows(const int *evidence, int rows, double *out, int columns)
{
    static bn_workspace work;
    static bn_result result;
    for (int row = 0; row < rows; row++, evidence += BN_INPUT_COUNT, out += columns) {
        bn_posterior(evidence, NULL, &result, &work);
        memcpy(out, result.p + 1, columns * sizeof *out);
    }
}

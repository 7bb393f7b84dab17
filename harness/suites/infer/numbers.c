// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: numbers gmp|blas
 *
 * Multiplies large integers or matrices.
 */
#include <gmp.h>
#include <string.h>

#define __frame	__attribute__((__noipa__))
#define ORDER	200

void dgemm_(const char *flip_a, const char *flip_b, const int *m, const int *n, const int *k,
	    const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
	    const double *beta, double *c, const int *ldc);

static __frame void integers(void)
{
	mpz_t base, modulus, result;

	mpz_inits(base, modulus, result, NULL);
	for (int digits = 100; digits < 1200; digits += 130) {
		mpz_ui_pow_ui(base, 7, digits);
		mpz_ui_pow_ui(modulus, 11, digits);
		mpz_powm(result, base, base, modulus);
		mpz_gcd(result, result, base);
	}
	mpz_fac_ui(result, 100000);
	mpz_sqrt(result, result);
	mpz_clears(base, modulus, result, NULL);
}

static __frame void matrices(void)
{
	static double a[ORDER * ORDER], b[ORDER * ORDER];
	const double one = 1;
	const int n = ORDER;

	for (int i = 0; i < 12; i++)
		dgemm_("N", i % 2 ? "N" : "T", &n, &n, &n, &one, a, &n, a, &n, &one, b, &n);
}

int main(int argc, char **argv)
{
	(argc > 1 && !strcmp(argv[1], "gmp") ? integers : matrices)();
	return 0;
}

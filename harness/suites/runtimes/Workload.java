// SPDX-License-Identifier: GPL-2.0
/* Spends four seconds in compiled methods that call each other. */
class Workload {
	static long fib(int n) {
		return n < 2 ? n : fib(n - 1) + fib(n - 2);
	}

	public static void main(String[] args) {
		long end = System.nanoTime() + 4_000_000_000L;

		while (System.nanoTime() < end)
			fib(22);
	}
}

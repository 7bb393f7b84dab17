// SPDX-License-Identifier: GPL-2.0
/* A service with one hot method, which the compiler inlines.  Creates a file when it is warm. */
public class Serve {
	static long sum;

	static int checksum(String text) {
		int total = 0;

		for (int turn = 0; turn < 40; turn++)
			for (int i = 0; i < text.length(); i++)
				total = (total * 31 + text.charAt(i)) % 65521;
		return total;
	}

	static void handle(int request) {
		sum += checksum("a request that has the number " + request);
	}

	static void serve() {
		for (int request = 0; request < 100; request++)
			handle(request);
	}

	public static void main(String[] args) throws Exception {
		for (long warm = System.currentTimeMillis() + 3000; System.currentTimeMillis() < warm;)
			serve();
		new java.io.File(args[0]).createNewFile();
		while (true)
			serve();
	}
}

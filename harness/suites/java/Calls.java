// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: Calls LOG MARKS
 *
 * Goes through seeded chains of calls, of which some end in a mark.  A mark logs the stack under a
 * new number, and on the same line passes that number to lseek().  See ../python/judge.py.
 */
import java.io.*;
import java.lang.invoke.*;
import java.nio.file.Files;
import java.util.*;
import java.util.function.IntConsumer;

public class Calls {
	static final Random random = new Random(1);
	static final MethodHandle HANDLE = handle();
	static RandomAccessFile file;
	static PrintStream log;
	static long number = 1L << 40;
	static int marks, turn;
	static IntConsumer loaded = new Loaded();

	static MethodHandle handle() {
		try {
			return MethodHandles.lookup().findStatic(Calls.class, "go",
					MethodType.methodType(void.class, int.class));
		} catch (ReflectiveOperationException e) {
			throw new Error(e);
		}
	}

	static long note(StackTraceElement[] stack) {
		StringBuilder text = new StringBuilder().append(++number).append(" [");

		for (int i = 1; i < stack.length; i++)
			text.append("('").append(stack[i].getClassName()).append('.')
			    .append(stack[i].getMethodName()).append("', '")
			    .append(Objects.toString(stack[i].getFileName(), "")).append("', ")
			    .append(Math.max(stack[i].getLineNumber(), 0)).append("), ");
		log.println(text.append(']'));
		return number;
	}

	static void mark() throws IOException {
		marks--;
		file.seek(note(Thread.currentThread().getStackTrace()));
	}

	public static void go(int depth) {
		try {
			step(depth - 1);
		} catch (IllegalStateException e) {
			throw e;
		} catch (Throwable e) {
			throw new Error(e);
		}
	}

	static void step(int depth) throws Throwable {
		if (depth < 0) {
			if (turn % 16 == 0)
				mark();
			return;
		}
		switch (random.nextInt(8)) {
		case 0 -> größe(depth);
		case 1 -> Optional.of(depth).ifPresent(Calls::go);
		case 2 -> { HANDLE.invokeExact(depth); }
		case 3 -> Calls.class.getMethod("go", int.class).invoke(null, depth);
		case 4 -> locked(depth);
		case 5 -> afterException(depth);
		case 6 -> throughNative(depth);
		default -> loaded.accept(depth);
		}
	}

	static void größe(int depth) {
		go(depth);
	}

	static synchronized void locked(int depth) {
		größe(depth);
	}

	static void afterException(int depth) {
		try {
			throw new IllegalArgumentException();
		} catch (IllegalArgumentException e) {
			go(depth);
		}
	}

	static native void throughNative(int depth);

	/* A new class deoptimises the frames that have inlined an old one, and gets that unloaded. */
	static void reload(byte[] code) throws Exception {
		Class<?> hidden = MethodHandles.lookup().defineHiddenClass(code, true).lookupClass();

		loaded = (IntConsumer)hidden.getDeclaredConstructor().newInstance();
	}

	public static void main(String[] args) throws Exception {
		System.load(new File("libthrough.so").getAbsolutePath());
		file = new RandomAccessFile(args[0] + ".seek", "rw");
		log = new PrintStream(args[0], "UTF-8");
		Loaded.code = Files.readAllBytes(new File("Loaded.class").toPath());
		for (marks = Integer.parseInt(args[1]); marks > 0; turn++) {
			go(random.nextInt(8));
			if (turn % 4096 == 0)
				System.gc();
		}
		log.close();
	}
}

class Loaded implements IntConsumer {
	static byte[] code;

	public void accept(int depth) {
		if (Calls.turn % 512 == 0)
			Reloader.run();
		Calls.go(depth);
	}
}

class Reloader {
	static void run() {
		try {
			Calls.reload(Loaded.code);
		} catch (Exception e) {
			throw new Error(e);
		}
	}
}

/*
 * Usage: Server REQUESTS|- [virtual]
 *
 * A threaded HTTP server, with its clients.  Its handlers hash, allocate, and contend for a lock.
 * With "-", it reads numbers of requests from its input, and prints each once it has served them.
 */
import com.sun.net.httpserver.*;
import java.io.*;
import java.net.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;

public class Server {
	static final Map<String, String> store = new HashMap<>();

	static String render(String key) throws Exception {
		String page = IntStream.range(0, 300).mapToObj(i -> key + i).sorted()
				       .collect(Collectors.joining(","));

		return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256")
							     .digest(page.getBytes()));
	}

	static String lookUp(String key) throws Exception {
		synchronized (store) { // the line that waits
			store.put(key, render(key));
			Thread.sleep(1);
			return store.get(key);
		}
	}

	static void handle(HttpExchange exchange) throws IOException {
		try (exchange) {
			String path = exchange.getRequestURI().getPath();
			byte[] body = (render(path) + lookUp(path)).getBytes();

			exchange.sendResponseHeaders(200, body.length);
			exchange.getResponseBody().write(body);
		} catch (Exception e) {
			throw new IOException(e);
		}
	}

	static void fetch(int port, int request) {
		try (InputStream in = URI.create("http://127.0.0.1:" + port + "/" + request % 50)
					 .toURL().openStream()) {
			if (in.readAllBytes().length != 128)
				System.exit(1);
		} catch (IOException e) {
			System.exit(1);
		}
		if (request % 64 == 0)
			System.gc();
	}

	static ExecutorService pool(boolean virtual) throws Exception {
		if (!virtual)
			return Executors.newFixedThreadPool(4);
		return (ExecutorService)Executors.class.getMethod("newVirtualThreadPerTaskExecutor")
						       .invoke(null);
	}

	static void serve(ExecutorService clients, int port, int requests) throws Exception {
		clients.invokeAll(IntStream.range(0, requests)
			.mapToObj(request -> Executors.callable(() -> fetch(port, request))).toList());
	}

	public static void main(String[] args) throws Exception {
		System.setProperty("sun.net.httpserver.nodelay", "true");
		InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
		HttpServer server = HttpServer.create(any, 64);
		ExecutorService clients = pool(false);

		server.createContext("/", Server::handle);
		server.setExecutor(pool(args.length > 1));
		server.start();
		Reader input = args[0].equals("-") ? new InputStreamReader(System.in) :
						     new StringReader(args[0]);
		BufferedReader rounds = new BufferedReader(input);

		for (String requests; (requests = rounds.readLine()) != null;) {
			serve(clients, server.getAddress().getPort(), Integer.parseInt(requests));
			if (args[0].equals("-"))
				System.out.println(requests);
		}
		System.exit(0);
	}
}

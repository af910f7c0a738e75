import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnels;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;

/**
 * Given a loopback port and a name, either "publish N" sets that key to a filter of the longs 0 to
 * N-1, or "find N" prints whether the filter there holds N. It speaks RESP itself, to need no client.
 */
public final class Publisher {
  public static void main(String[] args) throws IOException {
    long n = Long.parseLong(args[3]);
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]))) {
      DataInputStream in = new DataInputStream(socket.getInputStream());
      if (args[2].equals("publish")) {
        send(socket.getOutputStream(), ascii("SET"), ascii(args[1]), snapshot(n));
        System.out.println(line(in));
      } else {
        send(socket.getOutputStream(), ascii("GET"), ascii(args[1]));
        line(in); // the value's length
        System.out.println(BloomFilter.readFrom(in, Funnels.longFunnel()).mightContain(n));
      }
    }
  }

  static byte[] snapshot(long count) throws IOException {
    BloomFilter<Long> filter = BloomFilter.create(Funnels.longFunnel(), 2 * count, 1e-6);
    for (long id = 0; id < count; id++) {
      filter.put(id);
    }
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    filter.writeTo(bytes);
    return bytes.toByteArray();
  }

  static byte[] ascii(String text) {
    return text.getBytes(US_ASCII);
  }

  static void send(OutputStream out, byte[]... command) throws IOException {
    out.write(ascii("*" + command.length + "\r\n"));
    for (byte[] argument : command) {
      out.write(ascii("$" + argument.length + "\r\n"));
      out.write(argument);
      out.write(ascii("\r\n"));
    }
  }

  static String line(DataInputStream in) throws IOException {
    StringBuilder text = new StringBuilder();
    for (byte b = in.readByte(); b != '\n'; b = in.readByte()) {
      text.append((char) b);
    }
    return text.toString().trim();
  }
}

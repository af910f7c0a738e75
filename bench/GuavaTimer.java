import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnels;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Does a round of each operation named on standard input, and prints nanoseconds for each call. */
public final class GuavaTimer {
  static final int KEYS = 1_000_000;
  static final int KEY_SIZE = 16;
  static final int SNAPSHOTS = 20;

  static volatile Object kept;

  public static void main(String[] args) throws Exception {
    byte[] data = Files.readAllBytes(Path.of("keys"));
    byte[][] keys = new byte[2 * KEYS][]; // present, then absent
    Arrays.setAll(keys, i -> Arrays.copyOfRange(data, KEY_SIZE * i, KEY_SIZE * (i + 1)));
    BloomFilter<byte[]> full = create();
    put(full, keys, 0, KEYS);
    try (ObjectOutputStream out = new ObjectOutputStream(Files.newOutputStream(Path.of("filter.ser")))) {
      out.writeObject(full);
    }
    byte[] serialized = Files.readAllBytes(Path.of("filter.ser"));
    ByteArrayOutputStream buffer = new ByteArrayOutputStream();
    full.writeTo(buffer);
    byte[] snapshot = buffer.toByteArray();

    BloomFilter<byte[]> large = null;
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    for (String operation; (operation = requests.readLine()) != null; ) {
      if (large == null && operation.startsWith("large")) {
        large = BloomFilter.readFrom(new ByteArrayInputStream(Files.readAllBytes(Path.of("large"))), Funnels.byteArrayFunnel());
      }
      BloomFilter<byte[]> target = operation.equals("large put") ? large.copy() : create();
      long start = System.nanoTime();
      int calls =
          switch (operation) {
            case "put" -> put(target, keys, 0, KEYS);
            case "put2" -> {
              Thread other = new Thread(() -> put(target, keys, 0, KEYS / 2));
              other.start();
              put(target, keys, KEYS / 2, KEYS);
              other.join();
              yield KEYS;
            }
            case "large put" -> put(target, keys, KEYS, 2 * KEYS);
            case "large hit" -> lookup(large, keys, 0);
            case "large miss" -> lookup(large, keys, KEYS);
            case "hit" -> lookup(full, keys, 0);
            case "miss" -> lookup(full, keys, KEYS);
            case "save" -> repeat(() -> {
              buffer.reset();
              full.writeTo(buffer);
              return buffer;
            });
            case "load" -> repeat(() -> BloomFilter.readFrom(new ByteArrayInputStream(snapshot), Funnels.byteArrayFunnel()));
            case "deserialize" -> repeat(() -> new ObjectInputStream(new ByteArrayInputStream(serialized)).readObject());
            default -> throw new IllegalArgumentException(operation);
          };
      System.out.println((double) (System.nanoTime() - start) / calls);
    }
  }

  static BloomFilter<byte[]> create() {
    return BloomFilter.create(Funnels.byteArrayFunnel(), KEYS, 0.01);
  }

  static int put(BloomFilter<byte[]> filter, byte[][] keys, int from, int to) {
    for (int i = from; i < to; i++) {
      filter.put(keys[i]);
    }
    return to - from;
  }

  static int lookup(BloomFilter<byte[]> filter, byte[][] keys, int from) {
    int found = 0;
    for (int i = from; i < from + KEYS; i++) {
      found += filter.mightContain(keys[i]) ? 1 : 0;
    }
    kept = found;
    return KEYS;
  }

  static int repeat(java.util.concurrent.Callable<Object> operation) throws Exception {
    for (int i = 0; i < SNAPSHOTS; i++) {
      kept = operation.call();
    }
    return SNAPSHOTS;
  }
}

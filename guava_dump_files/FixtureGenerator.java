package com.google.common.hash;

import static com.google.common.hash.BloomFilterStrategies.MURMUR128_MITZ_32;
import static com.google.common.hash.BloomFilterStrategies.MURMUR128_MITZ_64;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.BloomFilterStrategies.LockFreeBitArray;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;

/**
 * Writes the Go tests' expected values, all computed by Guava, into the folder named by its
 * argument. It is in Guava's package to reach the strategies and the sizing functions.
 */
public final class FixtureGenerator {
  static final HexFormat HEX = HexFormat.of();
  static final Funnel<CharSequence> STRINGS = Funnels.stringFunnel(UTF_8);
  static final int HASHES = 7;
  static final int SMALL_WORDS = 151;
  static final int LARGE_WORDS = 70_000_001; // more than 2^32 bits

  static Path out;

  public static void main(String[] args) throws Exception {
    out = Files.createDirectories(Path.of(args[0]));
    hashes();
    largeFilters();
    filters();
    sizing();
    ExchangeFixtures.writeAll();
    StreamFixtures.writeAll();
  }

  /** The legacy Go library's probes: MURMUR128_MITZ_32 with i from 0 to k-1. */
  enum Legacy implements BloomFilter.Strategy {
    LOOP; // ordinal 0

    @Override
    public <T> boolean put(T key, Funnel<? super T> funnel, int k, LockFreeBitArray bits) {
      boolean changed = false;
      for (long position : positions(key, funnel, k, bits)) {
        changed |= bits.set(position);
      }
      return changed;
    }

    @Override
    public <T> boolean mightContain(T key, Funnel<? super T> funnel, int k, LockFreeBitArray bits) {
      return Arrays.stream(positions(key, funnel, k, bits)).allMatch(bits::get);
    }

    static <T> long[] positions(T key, Funnel<? super T> funnel, int k, LockFreeBitArray bits) {
      long h1 = Hashing.murmur3_128().hashObject(key, funnel).asLong();
      long[] positions = new long[k];
      for (int i = 0; i < k; i++) {
        int c = (int) h1 + i * (int) (h1 >>> 32);
        positions[i] = (c < 0 ? ~c : c) % bits.bitSize();
      }
      return positions;
    }
  }

  record Scheme(String name, BloomFilter.Strategy strategy) {}

  static final List<Scheme> SCHEMES =
      List.of(
          new Scheme("mitz32", MURMUR128_MITZ_32),
          new Scheme("mitz64", MURMUR128_MITZ_64),
          new Scheme("legacy", Legacy.LOOP));

  /** A key, with its type and value as the fixtures spell them. */
  record Key<T>(String type, String text, T value, Funnel<? super T> funnel) {
    HashCode hash() {
      return Hashing.murmur3_128().hashObject(value, funnel);
    }

    void putInto(LockFreeBitArray bits, Scheme scheme) {
      scheme.strategy.put(value, funnel, HASHES, bits);
    }
  }

  static Key<byte[]> bytesKey(byte[] value) {
    return new Key<>("bytes", HEX.formatHex(value), value, Funnels.byteArrayFunnel());
  }

  static List<Key<?>> referenceKeys() {
    List<Key<?>> keys = new ArrayList<>();
    Random random = new Random(1);
    List<Integer> lengths = new ArrayList<>();
    for (int length = 0; length <= 64; length++) {
      lengths.add(length);
    }
    for (int boundary : new int[] {80, 128, 256, 1024, 4096}) {
      lengths.addAll(List.of(boundary - 1, boundary, boundary + 1));
    }
    for (int length : lengths) {
      byte[] value = new byte[length];
      random.nextBytes(value);
      keys.add(bytesKey(value));
    }
    for (int fill : new int[] {0x00, 0x80, 0xff}) {
      for (int length : new int[] {1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32}) {
        byte[] value = new byte[length];
        Arrays.fill(value, (byte) fill);
        keys.add(bytesKey(value));
      }
    }
    for (String value :
        List.of(
            "", "a", "hello", "\0", "a\0b", "\0leading", "trailing\0", "caf\u00e9", "cafe\u0301",
            "\u65e5\u672c\u8a9e", "\ud83d\ude00", "\ufeffmark", "line\r\n")) {
      keys.add(new Key<>("string", HEX.formatHex(value.getBytes(UTF_8)), value, STRINGS));
    }
    for (int value : new int[] {0, 1, -1, 255, 256, Integer.MIN_VALUE, Integer.MAX_VALUE}) {
      keys.add(new Key<>("int", "" + value, value, Funnels.integerFunnel()));
    }
    for (long value :
        new long[] {
          0, 1, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, Integer.MAX_VALUE + 1L,
          Integer.MIN_VALUE - 1L, 1L << 32, Long.MIN_VALUE, Long.MAX_VALUE
        }) {
      keys.add(new Key<>("long", "" + value, value, Funnels.longFunnel()));
    }
    return keys;
  }

  static void hashes() throws IOException {
    Table table = new Table("type", "key", "h1", "h2", "mitz32", "mitz64", "legacy");
    for (Key<?> key : referenceKeys()) {
      ByteBuffer hash = ByteBuffer.wrap(key.hash().asBytes()).order(ByteOrder.LITTLE_ENDIAN);
      List<Object> row = new ArrayList<>(List.of(key.type, key.text, hash.getLong(), hash.getLong()));
      for (Scheme scheme : SCHEMES) {
        row.add(setBits(List.of(key), scheme, SMALL_WORDS));
      }
      table.add(row.toArray());
    }
    table.write("hashes.tsv");
  }

  static void largeFilters() throws IOException {
    Table table = new Table("scheme", "words", "positions");
    for (Scheme scheme : SCHEMES) {
      table.add(scheme.name, LARGE_WORDS, setBits(referenceKeys(), scheme, LARGE_WORDS));
    }
    table.write("large.tsv");

    // The digest of a whole snapshot of more than 2^32 bits.
    table = new Table("insertions", "rate", "longs", "bits", "sha256");
    BloomFilter<Long> filter = BloomFilter.create(Funnels.longFunnel(), 500_000_000, 0.01);
    for (long i = 0; i < 1_000_000; i++) {
      filter.put(i);
    }
    HashingOutputStream digest = new HashingOutputStream(Hashing.sha256(), OutputStream.nullOutputStream());
    OutputStream buffered = new BufferedOutputStream(digest, 1 << 16);
    filter.writeTo(buffered);
    buffered.flush();
    table.add(500_000_000, 0.01, 1_000_000, filter.bitSize(), digest.hash());
    table.write("large_digest.tsv");
  }

  /** Lists the bits that the keys set in an empty filter. */
  static String setBits(List<Key<?>> keys, Scheme scheme, int words) {
    LockFreeBitArray bits = new LockFreeBitArray(64L * words);
    keys.forEach(key -> key.putInto(bits, scheme));
    List<String> positions = new ArrayList<>();
    for (int i = 0; i < words; i++) {
      for (long word = bits.data.get(i); word != 0; word &= word - 1) {
        positions.add("" + (64L * i + Long.numberOfTrailingZeros(word)));
      }
    }
    return String.join(",", positions);
  }

  /** Returns a filter sized for 500 keys at 1% that holds key-from to key-(to-1). */
  static BloomFilter<CharSequence> filter(BloomFilter.Strategy strategy, int from, int to) {
    BloomFilter<CharSequence> filter = BloomFilter.create(STRINGS, 500, 0.01, strategy);
    for (int i = from; i < to; i++) {
      filter.put("key-" + i);
    }
    return filter;
  }

  /** Records what put says for 600 keys, 100 of them twice, and then mightContain for 2,000. */
  static void filters() throws IOException {
    Table table = new Table("scheme", "puts", "lookups");
    for (Scheme scheme : SCHEMES) {
      BloomFilter<CharSequence> filter = filter(scheme.strategy, 0, 0);
      write(scheme.name + "_empty.bin", snapshot(filter));
      StringBuilder puts = new StringBuilder();
      StringBuilder lookups = new StringBuilder();
      for (int i = 0; i < 700; i++) {
        puts.append(filter.put("key-" + i % 600) ? 1 : 0);
      }
      for (int i = 0; i < 2000; i++) {
        lookups.append(filter.mightContain("key-" + i) ? 1 : 0);
      }
      table.add(scheme.name, puts, lookups);
      write(scheme.name + ".bin", snapshot(filter));
    }
    table.write("filters.tsv");
  }

  static void sizing() throws IOException {
    Table table = new Table("insertions", "rate", "bits", "hashes");
    for (long n : new long[] {0, 1, 2, 3, 5, 10, 100, 1000, 16204, 1_000_000, Integer.MAX_VALUE}) {
      for (double p : new double[] {0.999, 0.9, 0.6, 0.5, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-6, 1e-12, 1e-70}) {
        size(table, n, p);
      }
    }
    // Rates at which the hash count rounds up, and at which the bits reach one more word.
    for (int k : new int[] {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 16, 19, 23, 30, 64, 254, 255}) {
      sizeAround(table, 100, StrictMath.pow(2, -k - 0.5));
    }
    Random random = new Random(2);
    double ln2 = StrictMath.log(2);
    for (int i = 0; i < 60; i++) {
      int n = 1 + random.nextInt(100_000);
      long words = 1 + (long) (n * (1 + 20 * random.nextDouble())) / 64;
      sizeAround(table, n, StrictMath.exp(-(64 * words + 1) * ln2 * ln2 / n));
    }
    table.write("sizing.tsv");
  }

  static void sizeAround(Table table, long n, double p) {
    for (int ulps = -6; ulps <= 6; ulps += 2) {
      size(table, n, p + ulps * Math.ulp(p));
    }
  }

  static void size(Table table, long n, double p) {
    long bits = BloomFilter.optimalNumOfBits(Math.max(1, n), p);
    table.add(n, Double.toHexString(p), bits, BloomFilter.optimalNumOfHashFunctions(p));
  }

  static byte[] snapshot(BloomFilter<?> filter) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    filter.writeTo(bytes);
    return bytes.toByteArray();
  }

  static void write(String name, byte[] data) throws IOException {
    Files.write(out.resolve(name), data);
  }

  /** Tab-separated text under a row of column names. */
  static final class Table {
    private final StringBuilder text = new StringBuilder();

    Table(Object... columns) {
      add(columns);
    }

    void add(Object... cells) {
      text.append(Arrays.stream(cells).map(String::valueOf).collect(Collectors.joining("\t", "", "\n")));
    }

    void write(String name) throws IOException {
      FixtureGenerator.write(name, text.toString().getBytes(UTF_8));
    }
  }
}

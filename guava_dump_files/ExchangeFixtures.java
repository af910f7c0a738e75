package com.google.common.hash;

import static com.google.common.hash.BloomFilterStrategies.MURMUR128_MITZ_32;
import static com.google.common.hash.BloomFilterStrategies.MURMUR128_MITZ_64;
import static com.google.common.hash.FixtureGenerator.HEX;
import static com.google.common.hash.FixtureGenerator.STRINGS;
import static com.google.common.hash.FixtureGenerator.filter;
import static com.google.common.hash.FixtureGenerator.snapshot;
import static com.google.common.hash.FixtureGenerator.write;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.FixtureGenerator.Table;
import java.io.ByteArrayOutputStream;
import java.io.Externalizable;
import java.io.IOException;
import java.io.ObjectInput;
import java.io.ObjectOutput;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The fixtures for funnels, Guava's other methods and Java serialization. */
final class ExchangeFixtures {
  static void writeAll() throws IOException {
    hashCodes();
    sinks();
    funnels();
    estimates();
    serialized();
    BloomFilter<CharSequence> merged = filter(MURMUR128_MITZ_64, 0, 600);
    merged.putAll(filter(MURMUR128_MITZ_64, 550, 800));
    write("merged.bin", snapshot(merged));
  }

  static void hashCodes() throws IOException {
    Table table = new Table("key", "hash_code");
    for (String key : List.of("", "a", "key-7")) {
      table.add(key, Hashing.murmur3_128().hashString(key, UTF_8));
    }
    table.write("hash_codes.tsv");
  }

  static void sinks() throws IOException {
    Table table = new Table("method", "value", "h1");
    for (String text :
        List.of(
            "", "plain", "a\0b", "\177\u0080\u00ff\u0100", "\u65e5\u672c", "x\ud83d\ude00y",
            "\ufeff\ufffd\uffff", "\ud800\udc00\udbff\udfff")) {
      String hex = HEX.formatHex(text.getBytes(UTF_8));
      for (String charset : List.of("UTF-8", "UTF-16", "UTF-16BE", "UTF-16LE", "ISO-8859-1", "US-ASCII")) {
        sink(table, charset, hex, s -> s.putString(text, Charset.forName(charset)));
      }
      sink(table, "chars", hex, s -> s.putUnencodedChars(text));
      sink(table, "bytes", hex, s -> s.putBytes(text.getBytes(UTF_8)));
    }
    for (long n : new long[] {0, 1, -1, 0x0102030485868788L, Long.MIN_VALUE, Long.MAX_VALUE}) {
      sink(table, "boolean", n, s -> s.putBoolean(n != 0));
      sink(table, "byte", n, s -> s.putByte((byte) n));
      sink(table, "char", n, s -> s.putChar((char) n));
      sink(table, "short", n, s -> s.putShort((short) n));
      sink(table, "int", n, s -> s.putInt((int) n));
      sink(table, "long", n, s -> s.putLong(n));
    }
    for (double x : new double[] {0.0, -0.0, 0.1, -1e30, Double.MIN_VALUE, Double.NEGATIVE_INFINITY}) {
      sink(table, "float", Double.toHexString(x), s -> s.putFloat((float) x));
      sink(table, "double", Double.toHexString(x), s -> s.putDouble(x));
    }
    table.write("sinks.tsv");
  }

  /** Hashes the byte 7 and then the value twice, so that appending is checked too. */
  static void sink(Table table, String method, Object value, Consumer<PrimitiveSink> put) {
    Hasher hasher = Hashing.murmur3_128().newHasher().putByte((byte) 7);
    put.andThen(put).accept(hasher);
    table.add(method, value, hasher.hash().asLong());
  }

  record Person(int id, String name, double score) {}

  static void funnels() throws IOException {
    BloomFilter<Person> people =
        BloomFilter.create((p, s) -> s.putInt(p.id).putString(p.name, UTF_8).putDouble(p.score), 100, 0.01);
    BloomFilter<Iterable<? extends Long>> lists =
        BloomFilter.create(Funnels.sequentialFunnel(Funnels.longFunnel()), 100, 0.01);
    BloomFilter<Integer> ints = BloomFilter.create(Funnels.integerFunnel(), 100, 0.01);
    BloomFilter<Long> longs = BloomFilter.create(Funnels.longFunnel(), 100, 0.01);
    BloomFilter<UUID> uuids =
        BloomFilter.create((id, s) -> s.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits()), 100, 0.01);
    Table ids = new Table("uuid");
    List<Long> list = new ArrayList<>();
    for (int i = 0; i < 100; i++) {
      people.put(new Person(i, "key-" + i, i / 4.0));
      ints.put(i - 50);
      longs.put(i - 50L);
      UUID id = UUID.nameUUIDFromBytes(new byte[] {(byte) i});
      uuids.put(id);
      ids.add(id);
      lists.put(list);
      list.add((long) i);
    }
    write("funnel_struct.bin", snapshot(people));
    write("funnel_sequential.bin", snapshot(lists));
    write("funnel_integer.bin", snapshot(ints));
    write("funnel_long.bin", snapshot(longs));
    write("funnel_uuid.bin", snapshot(uuids));
    ids.write("uuids.tsv");
  }

  static void estimates() throws IOException {
    Table table = new Table("keys", "fpp", "count");
    for (int keys : new int[] {0, 1, 2, 50, 500, 1500, 4000}) {
      BloomFilter<CharSequence> filter = filter(MURMUR128_MITZ_64, 0, keys);
      table.add(keys, String.format(Locale.ROOT, "%.13e", filter.expectedFpp()), filter.approximateElementCount());
    }
    table.write("estimates.tsv");
  }

  /** Each file holds the filter in mitz32.bin or mitz64.bin, under a different funnel. */
  static void serialized() throws IOException {
    serialize("mitz32_string.ser", filter(MURMUR128_MITZ_32, 0, 600));
    serialize("mitz64_string.ser", filter(MURMUR128_MITZ_64, 0, 600));
    serialize("mitz64_enum.ser", filled(EnumFunnel.INSTANCE));
    serialize("mitz64_lambda.ser", filled((text, sink) -> sink.putString(text, UTF_8)));
    serialize("mitz64_custom.ser", filled(new CustomFunnel()));
    serialize("refused_strategy.ser", filter(FixtureGenerator.Legacy.LOOP, 0, 600));
  }

  static BloomFilter<CharSequence> filled(Funnel<CharSequence> funnel) {
    BloomFilter<CharSequence> filter = BloomFilter.create(funnel, 500, 0.01);
    for (int i = 0; i < 600; i++) {
      filter.put("key-" + i);
    }
    return filter;
  }

  static void serialize(String name, Object... objects) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      for (Object object : objects) {
        out.writeObject(object);
      }
    }
    write(name, bytes.toByteArray());
  }

  enum EnumFunnel implements Funnel<CharSequence> {
    INSTANCE;

    @Override
    public void funnel(CharSequence text, PrimitiveSink sink) {
      STRINGS.funnel(text, sink);
    }
  }

  static class Primitives implements Serializable {
    private static final long serialVersionUID = 1;
    boolean z;
    byte b;
    char c;
    short s;
    int i;
    float f;
    long j;
    double d;
  }

  static class External implements Externalizable, InvocationHandler {
    private static final long serialVersionUID = 1;

    @Override
    public void writeExternal(ObjectOutput out) throws IOException {
      out.write(new byte[300]); // too long for a short block
      out.writeObject("inside");
    }

    @Override
    public void readExternal(ObjectInput in) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] args) {
      throw new UnsupportedOperationException();
    }
  }

  /** A funnel with every kind of content, including both strategies' names as decoys. */
  static class CustomFunnel extends Primitives implements Funnel<CharSequence> {
    private static final long serialVersionUID = 1;
    final Object[] parts = {
      this, null, new long[] {1, 2}, new int[][] {{3}}, String.class, TimeUnit.DAYS,
      MURMUR128_MITZ_32, "MURMUR128_MITZ_64", new TreeMap<>(Map.of("a", 1)),
      Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {Runnable.class}, new External())
    };

    @Override
    public void funnel(CharSequence text, PrimitiveSink sink) {
      STRINGS.funnel(text, sink);
    }
  }
}

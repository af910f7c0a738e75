package com.google.common.hash;

import static com.google.common.hash.BloomFilterStrategies.MURMUR128_MITZ_32;
import static com.google.common.hash.BloomFilterStrategies.MURMUR128_MITZ_64;
import static com.google.common.hash.ExchangeFixtures.serialize;
import static com.google.common.hash.FixtureGenerator.STRINGS;
import static com.google.common.hash.FixtureGenerator.filter;
import static com.google.common.hash.FixtureGenerator.snapshot;
import static com.google.common.hash.FixtureGenerator.write;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The places where a Java stream can hold a filter, and the funnels that it can record. */
final class StreamFixtures {
  static void writeAll() throws Exception {
    places();
    lookAlikes();
    funnels();
    relocated();
  }

  interface Script {
    void play(ObjectOutputStream out) throws IOException;
  }

  static void stream(String name, Script script) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      script.play(out);
    }
    write(name, bytes.toByteArray());
  }

  record Holder(long time, String name, BloomFilter<?> filter) implements Serializable {}

  /** Writes its filter by hand, and not its fields. */
  static final class ByHand implements Serializable {
    private static final long serialVersionUID = 1;
    final BloomFilter<?> filter = filter(MURMUR128_MITZ_64, 0, 600);

    private void writeObject(ObjectOutputStream out) throws IOException {
      filter.writeTo(out);
    }
  }

  /** Has primitive fields, and does not call defaultWriteObject. */
  static final class SkipsFields implements Serializable {
    private static final long serialVersionUID = 1;
    final int version = 1;
    final boolean asObject;

    SkipsFields(boolean asObject) {
      this.asObject = asObject;
    }

    private void writeObject(ObjectOutputStream out) throws IOException {
      out.writeInt(version);
      if (asObject) {
        out.writeObject(filter(MURMUR128_MITZ_64, 0, 600));
      } else {
        filter(MURMUR128_MITZ_64, 0, 600).writeTo(out);
      }
    }
  }

  /** Writes its fields, the first of which starts like the mark that ends an object. */
  static final class WritesFields implements Serializable {
    private static final long serialVersionUID = 1;
    final int id = 0x78000000;

    private void writeObject(ObjectOutputStream out) throws IOException {
      out.defaultWriteObject();
    }
  }

  /** Numbers that look like the header of a snapshot, beside the filter in mitz64.bin or alone. */
  static void lookAlikes() throws IOException {
    BloomFilter<CharSequence> filter = filter(MURMUR128_MITZ_64, 0, 600);
    stream("counted.ser", out -> {
      out.writeShort(1);
      out.writeInt(70);
      filter.writeTo(out);
    });
    stream("small_then_large.ser", out -> {
      out.writeInt(2);
      BloomFilter.create(STRINGS, 100, 0.01).writeTo(out);
      filter.writeTo(out);
    });
    Script numbers = out -> {
      out.writeInt(300);
      out.writeInt(2);
      out.writeLong(5);
      out.writeLong(6);
    };
    stream("numbers_only.ser", numbers);
    stream("numbers_then_object.ser", out -> {
      numbers.play(out);
      out.writeObject(filter);
    });
  }

  /** Each "in" file holds the filter in mitz64.bin, and each "two" file then that in mitz32.bin. */
  static void places() throws IOException {
    BloomFilter<CharSequence> first = filter(MURMUR128_MITZ_64, 0, 600);
    BloomFilter<CharSequence> second = filter(MURMUR128_MITZ_32, 0, 600);
    serialize("in_field.ser", new Holder(1, "users", first));
    serialize("in_list.ser", new ArrayList<>(List.of(first, first)));
    serialize("in_map.ser", new HashMap<>(Map.of("users", first)));
    serialize("in_array.ser", (Object) new Object[][] {{null, 1L}, {first}});
    serialize("in_write_object.ser", new ByHand());
    serialize("in_skipped_fields.ser", new SkipsFields(false));
    serialize("in_skipped_fields_as_object.ser", new WritesFields(), new SkipsFields(true), new WritesFields());
    stream("in_company.ser", out -> {
      out.writeInt(3); // with the next two, much like a snapshot of one word
      out.writeInt(1);
      out.writeLong(5);
      out.writeObject(new Holder(1, "none", null));
      out.reset();
      out.writeObject(first);
      out.reset();
      out.writeUTF("end");
    });
    stream("in_block.ser", first::writeTo);
    stream("in_block_with_values.ser", out -> {
      out.writeInt(300); // with the next, a header for 5 words
      out.writeInt(5);
      out.writeUTF("users");
      first.writeTo(out);
      out.writeLong(1);
    });
    serialize("two_objects.ser", first, second);
    stream("two_in_blocks.ser", out -> {
      first.writeTo(out);
      second.writeTo(out);
    });
    stream("two_mixed.ser", out -> {
      first.writeTo(out);
      out.writeObject(second);
    });

    // Mostly zeros, in which many places look like a header.
    BloomFilter<CharSequence> sparse = BloomFilter.create(STRINGS, 4000, 0.01);
    for (int i = 0; i < 100; i++) {
      sparse.put("key-" + i);
    }
    write("sparse.bin", snapshot(sparse));
    stream("sparse_in_blocks.ser", sparse::writeTo);
    stream("sparse_after_values.ser", out -> {
      out.writeUTF("users");
      sparse.writeTo(out);
    });
  }

  /** Each holds the numbers -50 to 49, or those numbers after a text outside ASCII. */
  static void funnels() throws IOException {
    BloomFilter<Integer> ints = BloomFilter.create(Funnels.integerFunnel(), 100, 0.01);
    BloomFilter<Long> longs = BloomFilter.create(Funnels.longFunnel(), 100, 0.01);
    List<BloomFilter<CharSequence>> texts = new ArrayList<>();
    texts.add(BloomFilter.create(Funnels.unencodedCharsFunnel(), 100, 0.01));
    for (String charset : List.of("UTF-8", "UTF-16", "UTF-16BE", "UTF-16LE", "ISO-8859-1", "US-ASCII", "windows-1252")) {
      texts.add(BloomFilter.create(Funnels.stringFunnel(Charset.forName(charset)), 100, 0.01));
    }
    for (int i = -50; i < 50; i++) {
      ints.put(i);
      longs.put((long) i);
      for (BloomFilter<CharSequence> filter : texts) {
        filter.put("\u00e9\u20ac" + i);
      }
    }
    serialize("funnel_integer.ser", ints);
    serialize("funnel_long.ser", longs);
    serialize("funnel_texts.ser", texts);
    serialize("funnel_others.ser", BloomFilter.create(Funnels.byteArrayFunnel(), 100, 0.01),
        BloomFilter.create(Funnels.sequentialFunnel(Funnels.longFunnel()), 100, 0.01));
  }

  /** Loads Guava under another package name of the same length, as a shaded jar has it. */
  static final class Relocator extends ClassLoader {
    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      String path = name.replace("org.example.guava", "com.google.common").replace('.', '/') + ".class";
      try (InputStream in = getResourceAsStream(path)) {
        byte[] code = new String(in.readAllBytes(), ISO_8859_1).replace("com/google/common", "org/example/guava").getBytes(ISO_8859_1);
        return defineClass(name, code, 0, code.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }

  static void relocated() throws Exception {
    ClassLoader loader = new Relocator();
    Class<?> type = loader.loadClass("org.example.guava.hash.BloomFilter");
    Object funnel = loader.loadClass("org.example.guava.hash.Funnels").getMethod("longFunnel").invoke(null);
    Object filter = type.getMethod("create", loader.loadClass("org.example.guava.hash.Funnel"), int.class, double.class).invoke(null, funnel, 100, 0.01);
    for (long i = -50; i < 50; i++) {
      type.getMethod("put", Object.class).invoke(filter, i);
    }
    serialize("funnel_long_relocated.ser", filter);
  }
}

package com.google.common.hash;

import static com.google.common.hash.FixtureGenerator.STRINGS;
import static com.google.common.hash.FixtureGenerator.snapshot;

import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Writes 2,000 seeded object streams of numbers, text and filters into the file named by its
 * argument. Each record is a stream, a count, and the snapshot of each filter in the stream. A
 * stream or snapshot follows its length, and every number is an int.
 */
public final class RandomStreams {
  static final Random RANDOM = new Random(1);

  public static void main(String[] args) throws IOException {
    try (DataOutputStream file = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(Path.of(args[0]))))) {
      for (int i = 0; i < Integer.getInteger("streams", 2000); i++) {
        record(file);
      }
    }
  }

  static void record(DataOutputStream file) throws IOException {
    boolean asObjects = RANDOM.nextInt(5) == 0;
    List<byte[]> snapshots = new ArrayList<>();
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(stream)) {
      for (int values = 1 + RANDOM.nextInt(8); values > 0; values--) {
        if (RANDOM.nextInt(3) > 0) {
          otherValue(out);
          continue;
        }
        BloomFilter<CharSequence> filter = filter();
        snapshots.add(snapshot(filter));
        if (asObjects) {
          out.writeObject(filter);
        } else {
          filter.writeTo(out);
        }
      }
    }
    file.writeInt(stream.size());
    stream.writeTo(file);
    file.writeInt(snapshots.size());
    for (byte[] snapshot : snapshots) {
      file.writeInt(snapshot.length);
      file.write(snapshot);
    }
  }

  /** Returns a number below 2^bits, with small ones as likely as large ones. */
  static int anySize(int bits) {
    return RANDOM.nextInt(2 << RANDOM.nextInt(bits));
  }

  static BloomFilter<CharSequence> filter() {
    int planned = 1 + anySize(14);
    double rate = Math.pow(10, -1 - 5 * RANDOM.nextDouble());
    BloomFilterStrategies strategy = BloomFilterStrategies.values()[RANDOM.nextInt(2)];
    BloomFilter<CharSequence> filter = BloomFilter.create(STRINGS, planned, rate, strategy);
    for (int keys = RANDOM.nextBoolean() ? planned : RANDOM.nextInt(planned); keys > 0; keys--) {
      filter.put("key-" + RANDOM.nextLong());
    }
    return filter;
  }

  static void otherValue(ObjectOutputStream out) throws IOException {
    switch (RANDOM.nextInt(10)) {
      case 0 -> out.writeByte(anySize(8));
      case 1 -> out.writeBoolean(RANDOM.nextBoolean());
      case 2 -> out.writeShort(anySize(10));
      case 3, 4 -> out.writeInt(anySize(12));
      case 5 -> out.writeLong(anySize(20));
      case 6 -> out.writeDouble(RANDOM.nextDouble());
      case 7 -> out.writeObject("name-" + RANDOM.nextInt());
      default -> out.writeUTF("x".repeat(anySize(9)));
    }
  }
}

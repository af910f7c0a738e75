package com.google.common.hash;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Has Guava read each NAME.bin that Go wrote into a folder, and find every key in NAME.keys. The
 * part of NAME after its last dash says which funnel to use. Only a NAME that starts with "recorded"
 * has anything after its snapshot.
 */
public final class SnapshotChecker {
  public static void main(String[] args) throws IOException {
    int checked = 0;
    try (DirectoryStream<Path> snapshots = Files.newDirectoryStream(Path.of(args[0]), "*.bin")) {
      for (Path snapshot : snapshots) {
        check(snapshot);
        checked++;
      }
    }
    if (checked == 0) {
      throw new AssertionError("no snapshots in " + args[0]);
    }
  }

  static void check(Path snapshot) throws IOException {
    String name = snapshot.getFileName().toString().replace(".bin", "");
    List<String> keys = Files.readAllLines(snapshot.resolveSibling(name + ".keys"));
    try (InputStream in = new BufferedInputStream(Files.newInputStream(snapshot))) {
      BloomFilter<String> filter = BloomFilter.readFrom(in, funnel(name.replaceAll(".*-", "")));
      long lost = keys.stream().filter(key -> !filter.mightContain(key)).count();
      boolean bytesLeft = in.read() != -1;
      if (lost > 0 || keys.isEmpty() || bytesLeft != name.startsWith("recorded")) {
        throw new AssertionError(name + ": lost " + lost + " of " + keys.size() + " keys, or has the wrong ending");
      }
    }
    System.out.println(name + ": Guava found all " + keys.size() + " keys");
  }

  static Funnel<String> funnel(String type) {
    return switch (type) {
      case "string" -> FixtureGenerator.STRINGS::funnel;
      case "bytes" -> (line, sink) -> sink.putBytes(FixtureGenerator.HEX.parseHex(line));
      case "int" -> (line, sink) -> sink.putInt(Integer.parseInt(line));
      case "long" -> (line, sink) -> sink.putLong(Long.parseLong(line));
      default -> throw new AssertionError("unknown key type " + type);
    };
  }
}

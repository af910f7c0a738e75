import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import com.google.common.hash.Hashing;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Given a folder with files 0 to N-1 and "keys", and N, prints how many keys are in their shards. */
public final class ShardReader {
  static <T> int shardOf(T key, Funnel<? super T> funnel, int shards) {
    byte[] hash = Hashing.murmur3_128().hashObject(key, funnel).asBytes();
    return Integer.remainderUnsigned(ByteBuffer.wrap(hash).order(ByteOrder.LITTLE_ENDIAN).getInt(12), shards);
  }

  public static void main(String[] args) throws Exception {
    Funnel<CharSequence> funnel = Funnels.stringFunnel(UTF_8);
    List<BloomFilter<CharSequence>> shards = new ArrayList<>();
    for (int i = 0; i < Integer.parseInt(args[1]); i++) {
      shards.add(BloomFilter.readFrom(Files.newInputStream(Path.of(args[0], "" + i)), funnel));
    }
    System.out.println(
        Files.lines(Path.of(args[0], "keys")).filter(key -> shards.get(shardOf(key, funnel, shards.size())).mightContain(key)).count());
  }
}

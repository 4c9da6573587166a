import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Work for a JVM's compilers: its library's maps, sorting and matching, on random words. */
public class Words {
    private static final Pattern PATTERN = Pattern.compile("[a-f]+[0-9][g-z]*");

    private static long round(Random random) {
        List<String> words = new ArrayList<>();
        Map<String, Integer> counts = new HashMap<>();
        TreeMap<Integer, String> byHash = new TreeMap<>();
        long check = 0;

        for (int i = 0; i < 500; i++)
            words.add(Integer.toString(random.nextInt(1 << (8 + i % 20)), 36));
        words.sort(null);
        for (String word : words) {
            Integer count = counts.get(word);

            counts.put(word, count == null ? 1 : count + 1);
            byHash.put(word.hashCode() % 1000, word);
            if (PATTERN.matcher(word).find())
                check += Integer.parseInt(word, 36);
        }
        return check + counts.size() + byHash.headMap(500).size();
    }

    /** usage: java Words ROUNDS */
    public static void main(String[] arguments) {
        Random random = new Random(1);
        long check = 0;

        for (int i = Integer.parseInt(arguments[0]); i > 0; i--)
            check += round(random);
        System.out.println(check);
    }
}

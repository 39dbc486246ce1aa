import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import java.util.StringJoiner;

/** Read COUNT prints as JSON the pairs of the files 0, 1, ...: each from bytes, then from UTF-8. */
public class Read {
    public static void main(String[] args) {
        StringJoiner all = new StringJoiner(",", "[", "]");
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            all.add(read("" + i, false)).add(read("" + i, true));
        }
        System.out.println(all);
    }

    static String read(String name, boolean utf8) {
        Properties properties = new Properties();
        try (FileInputStream in = new FileInputStream(name)) {
            if (utf8) {
                properties.load(new InputStreamReader(in, StandardCharsets.UTF_8));
            } else {
                properties.load(in);
            }
        } catch (Exception e) {
            return quote("error:" + e);
        }
        StringJoiner pairs = new StringJoiner(",", "{", "}");
        properties.forEach((key, value) -> pairs.add(quote("str:" + key) + ":" + quote("str:" + value)));
        return pairs.toString();
    }

    static String quote(String s) {
        StringBuilder out = new StringBuilder("\"");
        s.chars().forEach(c -> out.append("\\u").append(Integer.toHexString(0x10000 | c), 1, 5));
        return out + "\"";
    }
}

// Arguments: the class, its methods with commas between, and the file to write. See running.py.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

final class RulecraftDriver {
    public static void main(String[] arguments) throws Exception {
        Class<?> rules = Class.forName(arguments[0]);
        Class<?> row = Class.forName(arguments[0] + "$Row");
        Method reader = row.getMethod("of", Map.class);
        List<Method> methods = new ArrayList<>();
        for (String name : arguments[1].split(",")) {
            try {
                methods.add(rules.getMethod(name, row));
            } catch (NoSuchMethodException error) {
                System.err.println("The class lacks the method " + name + "(row).");
                System.exit(1);
            }
        }
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "US-ASCII"));
        String[] columns = in.readLine().split(" ");
        try (PrintWriter out = new PrintWriter(arguments[2], "US-ASCII")) {
            out.println(json(classes(rules)));
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                Map<Object, Object> cells = new HashMap<>();
                String[] words = line.split(" ");
                for (int i = 0; i < words.length && !line.isEmpty(); i++) {
                    cells.put(cell(columns[i]), cell(words[i]));
                }
                StringJoiner results = new StringJoiner(",", "[", "]");
                for (Method method : methods) {
                    try {
                        results.add(json(method.invoke(null, reader.invoke(null, cells))));
                    } catch (InvocationTargetException error) {
                        results.add("{\"error\":" + json(error.getCause().toString()) + "}");
                    }
                }
                out.println(results);
            }
        }
    }

    private static Object classes(Class<?> rules) throws IllegalAccessException {
        try {
            return ((List<?>) rules.getField("CLASSES").get(null)).toArray();
        } catch (NoSuchFieldException error) {
            return null;
        }
    }

    private static Object cell(String word) {
        String text = word.substring(1);
        switch (word.charAt(0)) {
            case 's': return unhexed(text);
            case 'b': return text.equals("1");
            case 'i': return Long.valueOf(text);
            case 'n': return Double.valueOf(text);
            case 'd': return LocalDate.parse(text);
            case 't': return LocalDateTime.parse(text);
            case 'z': return OffsetDateTime.parse(text);
            default: return null;
        }
    }

    private static String unhexed(String digits) {
        byte[] bytes = new byte[digits.length() / 2];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) Integer.parseInt(digits.substring(2 * i, 2 * i + 2), 16);
        }
        return new String(bytes, StandardCharsets.UTF_8);
    }

    private static String json(Object value) {
        if (value == null || value instanceof Number || value instanceof Boolean) {
            return String.valueOf(value);
        }
        if (value.getClass().isArray()) {
            StringJoiner items = new StringJoiner(",", "[", "]");
            for (int i = 0; i < Array.getLength(value); i++) {
                items.add(json(Array.get(value, i)));
            }
            return items.toString();
        }
        StringBuilder text = new StringBuilder("\"");
        for (char unit : value.toString().toCharArray()) {
            text.append("\\u").append(Integer.toHexString(0x10000 | unit).substring(1));
        }
        return text.append('"').toString();
    }
}

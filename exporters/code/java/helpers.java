// The members that exported Java carries, a paragraph each. They follow model/cells.py.

/** A number, or NaN if missing: NaN fails both comparisons. */
private static double readNumber(Map<String, ?> cells, String column, String... gaps) {
    Object value = cell(cells, column);
    if (value instanceof Number) {
        return ((Number) value).doubleValue();
    }
    if (isMissing(value, gaps)) {
        return Double.NaN;
    }
    if (value instanceof Boolean) {
        return (Boolean) value ? 1 : 0;
    }
    if (value instanceof String && NUMERAL.matcher((String) value).matches()) {
        return Double.parseDouble((String) value);
    }
    throw refusal(value, column, "a number");
}

private static final Pattern NUMERAL = Pattern.compile(
        "\\s*[-+]?((\\d+(\\.\\d*)?|\\.\\d+)([eE][-+]?\\d+)?|Infinity|NaN)\\s*");

/** A number that training read with a decimal comma, so "1.200" is in doubt. */
private static double readCommaNumber(Map<String, ?> cells, String column, String... gaps) {
    Object value = cell(cells, column);
    if (value instanceof String && ((String) value).contains(".") && !isMissing(value, gaps)) {
        throw refusal(value, column, "a number");
    }
    return readNumber(cells, column, gaps);
}

/** A whole number that stands for a category, or MISSING. */
private static long readCode(Map<String, ?> cells, String column, String... gaps) {
    double number = readNumber(cells, column, gaps);
    if (Double.isNaN(number)) {
        return MISSING;
    }
    Object value = cell(cells, column);
    boolean inexact = value instanceof Double || value instanceof Float || value instanceof Boolean;
    try {
        String digits = value.toString().trim();
        long code = (inexact ? new BigDecimal(number) : new BigDecimal(digits)).longValueExact();
        return -Math.negateExact(code); // throws for the one value that would be taken as MISSING
    } catch (ArithmeticException | NumberFormatException error) {
        throw refusal(value, column, "a whole number of 64 bits");
    }
}

/** True or false, also for 1 or 0 and for yes or no, or null if missing. */
private static Boolean readBoolean(Map<String, ?> cells, String column, String... gaps) {
    Object value = cell(cells, column);
    if (value instanceof Boolean) {
        return (Boolean) value;
    }
    if (isMissing(value, gaps)) {
        return null;
    }
    String word = value.toString().trim().toLowerCase(Locale.ROOT);
    if (Arrays.asList("1", "1.0", "true", "t", "yes", "y").contains(word)) {
        return true;
    }
    if (Arrays.asList("0", "0.0", "false", "f", "no", "n").contains(word)) {
        return false;
    }
    throw refusal(value, column, "true or false");
}

/** Text, or null if missing. */
private static String readText(Map<String, ?> cells, String column) {
    Object value = cell(cells, column);
    if (value == null || value instanceof String) {
        return (String) value;
    }
    throw refusal(value, column, "text");
}

/** Text, with "true" or "false" for a boolean, or null if missing. */
private static String readYesOrNo(Map<String, ?> cells, String column) {
    Object value = cell(cells, column);
    if (value == null || value instanceof String) {
        return (String) value;
    }
    return String.valueOf(readBoolean(cells, column));
}

/** Text, also for a code that was loaded as a number, or null if missing. */
private static String readDigits(Map<String, ?> cells, String column) {
    Object value = cell(cells, column);
    if (value == null || value instanceof String) {
        return (String) value;
    }
    double number = readNumber(cells, column);
    if (number == Math.rint(number)) {
        return Long.toString(readCode(cells, column));
    }
    if (Math.abs(number) < 1e-4) {
        throw refusal(value, column, "text");
    }
    return BigDecimal.valueOf(number).stripTrailingZeros().toPlainString();
}

/** A time or a date's midnight, or null if missing. Those of java.sql print as ISO 8601 too. */
private static LocalDateTime readTime(Map<String, ?> cells, String column, String... gaps) {
    Object value = cell(cells, column);
    if (value instanceof LocalDateTime) {
        return (LocalDateTime) value;
    }
    if (isMissing(value, gaps)) {
        return null;
    }
    String text = value.toString().trim().replace(' ', 'T');
    try {
        return LocalDateTime.parse(text.contains("T") ? text : text + "T00:00");
    } catch (DateTimeException error) {
        throw refusal(value, column, "a date with no zone");
    }
}

/** An instant, or null if missing. */
private static Instant readUtcTime(Map<String, ?> cells, String column, String... gaps) {
    Object value = cell(cells, column);
    try {
        if (value instanceof TemporalAccessor) {
            return Instant.from((TemporalAccessor) value);
        }
        if (value instanceof Date) {
            return ((Date) value).toInstant();
        }
        if (isMissing(value, gaps)) {
            return null;
        }
        return OffsetDateTime.parse(value.toString().trim().replace(' ', 'T')).toInstant();
    } catch (DateTimeException | UnsupportedOperationException error) {
        throw refusal(value, column, "a time with a zone");
    }
}

/** The value in a column, with null for NaN. */
private static Object cell(Map<String, ?> cells, String column) {
    Object value = cells.get(column);
    if (value == null && !cells.containsKey(column)) {
        throw new IllegalArgumentException("The row lacks column \"" + column + "\".");
    }
    boolean isNaN = value instanceof Number && Double.isNaN(((Number) value).doubleValue());
    return isNaN ? null : value;
}

private static boolean isMissing(Object value, String... gaps) {
    String text = value == null ? "" : value.toString().trim();
    if (value instanceof Number && text.endsWith(".0")) {
        text = text.substring(0, text.length() - 2);
    }
    return text.isEmpty() || Arrays.asList(gaps).contains(text);
}

private static IllegalArgumentException refusal(Object value, String column, String wanted) {
    Object shown = value instanceof String ? "\"" + value + "\"" : value;
    return new IllegalArgumentException(
            "Column \"" + column + "\" must be " + wanted + ", not " + shown + ".");
}

/** Microseconds since 1970, or MISSING. */
private static long micros(LocalDateTime time) {
    return time == null ? MISSING : utcMicros(time.toInstant(ZoneOffset.UTC));
}

/** Microseconds since 1970, or MISSING. The ends of time are brought in, so as not to overflow. */
private static long utcMicros(Instant time) {
    if (time == null) {
        return MISSING;
    }
    long seconds = Math.max(-(1L << 42), Math.min(time.getEpochSecond(), 1L << 42));
    return seconds * 1_000_000 + time.getNano() / 1_000;
}

private static double limitedExp(double power) {
    return Math.exp(Math.min(Math.max(power, -EXP_LIMIT), EXP_LIMIT));
}

private static int firstLargest(double[] numbers) {
    int first = 0;
    for (int i = 1; i < numbers.length; i++) {
        if (numbers[i] > numbers[first]) {
            first = i;
        }
    }
    return first;
}

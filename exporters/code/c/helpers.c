// The functions that exported C carries, a paragraph each.

static bool is(const char *text, const char *category) {
    return text != NULL && strcmp(text, category) == 0;
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

// The categories are sorted.
static bool text_in(const char *text, const char *const *categories, size_t count) {
    return text != NULL && bsearch(&text, categories, count, sizeof text, compare_texts) != NULL;
}

static int compare_integers(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// The categories are sorted.
static bool integer_in(int64_t code, const int64_t *categories, size_t count) {
    return bsearch(&code, categories, count, sizeof code, compare_integers) != NULL;
}

static int compare_numbers(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// The categories are sorted.
static bool number_in(double code, const double *categories, size_t count) {
    return !isnan(code) && bsearch(&code, categories, count, sizeof code, compare_numbers) != NULL;
}

// Being volatile, the product is rounded before anything is added to it.
static double times(double left, double right) {
    volatile double product = left * right;
    return product;
}

static double limited_exp(double power) {
    return exp(power < -EXP_LIMIT ? -EXP_LIMIT : power > EXP_LIMIT ? EXP_LIMIT : power);
}

static int first_largest(const double *numbers, int count) {
    int first = 0;
    for (int i = 1; i < count; i++) {
        if (numbers[i] > numbers[first]) {
            first = i;
        }
    }
    return first;
}

// Puts a reason in the first place that is free, if any is.
static void note(const char **reasons, int count, const char *reason) {
    for (int i = 0; i < count; i++) {
        if (reasons[i] == NULL) {
            reasons[i] = reason;
            return;
        }
    }
}

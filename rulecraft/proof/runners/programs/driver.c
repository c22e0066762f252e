// The argument is the file to write. See running.py. languages.py adds the two functions that
// depend on the model.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PUT_ALL(put, array) \
    fputc('[', out); \
    for (size_t i = 0; i < sizeof array / sizeof *array; i++) { \
        fputs(i ? "," : "", out); \
        put(array[i]); \
    } \
    fputc(']', out)

static void put_classes(void);
static void answer(void);

static FILE *out;
// All of the input, and how far it has been read. Texts are decoded in place.
static char *input, *rest;

// The next cell without its type, or NULL if it is missing.
static char *next_cell(void) {
    char *word = rest;
    rest += strcspn(rest, " \n");
    *rest++ = '\0';
    return word[0] == '-' ? NULL : word + 1;
}

double get_number(void) {
    const char *cell = next_cell();
    return cell ? strtod(cell, NULL) : NAN;
}

int64_t get_integer(void) {
    const char *cell = next_cell();
    return cell ? strtoll(cell, NULL, 10) : INT64_MIN;
}

const char *get_text(void) {
    char *cell = next_cell();
    for (size_t i = 0; cell; i++) {
        const char digits[] = {cell[2 * i], cell[2 * i] ? cell[2 * i + 1] : '\0', '\0'};
        if (!(cell[i] = (char)strtol(digits, NULL, 16))) {
            break;
        }
    }
    return cell;
}

void put_number(double number) {
    if (isfinite(number)) {
        fprintf(out, "%.17e", number);
    } else {
        fputs(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity", out);
    }
}

void put_integer(int64_t number) {
    fprintf(out, "%" PRId64, number);
}

void put_text(const char *text) {
    fputs(text ? "\"" : "null", out);
    for (const char *c = text; c && *c; c++) {
        const int byte = (unsigned char)*c;
        fprintf(out, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    fputs(text ? "\"" : "", out);
}

int main(int count, char **arguments) {
    size_t size = 0, room = 0;
    do {
        if (!(input = realloc(input, 1 + (room = 2 * room + 65536)))) {
            return 1;
        }
        size += fread(input + size, 1, room - size, stdin);
    } while (size == room);
    input[size] = '\0';
    if (count < 2 || !(out = fopen(arguments[1], "wb"))) {
        return 1;
    }
    put_classes();
    for (rest = strchr(input, '\n') + 1; *rest;) {
        rest += *rest == '\n'; // a row of no columns
        fputs("\n[", out);
        answer();
        fputc(']', out);
    }
    return fclose(out);
}

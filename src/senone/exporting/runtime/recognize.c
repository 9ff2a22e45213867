/* An example for a desktop computer, and no part of the library: recognises a WAV file. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "senone.h"

static senone_state state;

static int fail(const char *subject, const char *message)
{
    fprintf(stderr, "error: %s: %s\n", subject, message);
    return 1;
}

static void print_string(const char *text, size_t length)
{
    putchar('"');
    for (; length--; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\') printf("\\u%04x", *text);
        else putchar(*text);
    }
    putchar('"');
}

static int print_result(const senone_result *result)
{
    const senone_slot *slot;
    printf("{\"text\": ");
    print_string(result->text, strlen(result->text));
    printf(", \"intent\": ");
    if (result->intent) print_string(result->intent, strlen(result->intent));
    else printf("null");
    printf(", \"slots\": {");
    for (slot = result->slots; slot < result->slots + result->slot_count; slot++) {
        if (slot > result->slots) printf(", ");
        print_string(slot->name, strlen(slot->name));
        printf(": ");
        if (slot->json) printf("%s", slot->json);
        else print_string(slot->value, slot->length);
    }
    puts("}}");
    fflush(stdout);
    return result->truncated && fail("the text", "is cut short. Use --stream for long audio.");
}

static uint32_t number(const unsigned char *bytes, int size)
{
    return size ? bytes[0] | number(bytes + 1, size - 1) << 8 : 0;
}

/* Reads up to the samples. Returns the channels, or 0 if the format is not one that we take. */
static uint32_t read_header(FILE *file, uint32_t *size)
{
    unsigned char head[12], format[26] = {0};
    if (fread(head, 1, 12, file) < 12 || memcmp(head, "RIFF", 4) || memcmp(head + 8, "WAVE", 4))
        return 0;
    while (fread(head, 1, 8, file) == 8) {
        uint32_t at, coding = number(format, 2);
        int byte;
        *size = number(head + 4, 4);
        if (!memcmp(head, "data", 4)) {
            const int fits = (coding == 0xFFFE ? number(format + 24, 2) : coding) == 1 &&
                             number(format + 4, 4) == SENONE_SAMPLE_RATE && format[14] == 16;
            return fits && number(format + 2, 2) <= 2 ? format[2] : 0;
        }
        for (at = 0; at < *size + (*size & 1) && (byte = getc(file)) != EOF; at++)
            if (at < sizeof format && !memcmp(head, "fmt ", 4)) format[at] = (unsigned char)byte;
    }
    return 0;
}

static int32_t sample_at(const unsigned char *bytes) { return (int32_t)(number(bytes, 2) ^ 0x8000) - 0x8000; }

/* Two channels in opposite phase would cancel, so then their difference is taken. */
static int16_t mix(int32_t left, int32_t right)
{
    static double means[2], variances[2]; /* Of their sum and their difference, of late. */
    int32_t both[2];
    int at;
    both[0] = left + right, both[1] = left - right;
    for (at = 0; at < 2; at++) {
        const double change = both[at] / 32768.0 + 1e-30 - means[at];
        variances[at] += (change * change + 1e-30 - variances[at]) / 16384;
        means[at] += change / 16384;
    }
    left = both[variances[1] > 10 * variances[0]];
    left = (left + (left >> 1 & 1)) >> 1; /* Halves round to even. */
    return (int16_t)(left > INT16_MAX ? INT16_MAX : left);
}

/* Whether more sound follows where the header says that it ends, and not a tag or a chunk. */
static int sound_follows(FILE *file)
{
    unsigned char bytes[2048];
    const unsigned char *next = bytes;
    int at, is_name = 1;
    if (fread(bytes, 1, sizeof bytes, file) < sizeof bytes) return 0;
    next += !*next;
    for (at = 0; at < 4; at++) is_name &= isalnum(next[at]) || next[at] == ' ' || next[at] == '_';
    if (!memcmp(next, "TAG", 3) || !memcmp(next, "ID3", 3) || !memcmp(next, "APETAGEX", 8)) return 0;
    return !is_name || next[7] > 3 || !memcmp(next, "RIFF", 4);
}

int main(int count, char **arguments)
{
    const senone_result *result;
    unsigned char bytes[4];
    const char *path = NULL;
    unsigned grammar = 0;
    uint32_t channels, left = 0;
    int mode = SENONE_ONE_UTTERANCE, at, failed = 0, has_length = 1;
    FILE *file;
    for (at = 1; at < count; at++) {
        if (!strcmp(arguments[at], "--self-test")) {
            failed = senone_self_test(&state);
            printf(failed ? "Stage %d failed.\n" : "Passed.\n", failed);
            return failed;
        }
        if (!strcmp(arguments[at], "--stream")) mode = SENONE_FIND_ENDS;
        else if (!strcmp(arguments[at], "--grammar") && at + 1 < count) grammar = (unsigned)atoi(arguments[++at]);
        else if (path) return fail(arguments[at], "is a second file. Give one.");
        else path = arguments[at];
    }
    if (!path) return fail("usage", "recognize [--grammar NUMBER] [--stream] FILE.wav|- | --self-test");
    if (!senone_start(&state, grammar, mode)) return fail("--grammar", "there is no such grammar.");
    if (!(file = strcmp(path, "-") ? fopen(path, "rb") : stdin)) return fail(path, "cannot open it.");
    if (!(channels = read_header(file, &left))) {
        fprintf(stderr, "error: %s: not 16-bit WAV at %d Hz. Convert it: ffmpeg -i FILE -ac 1 -ar %d FILE.wav\n",
                path, SENONE_SAMPLE_RATE, SENONE_SAMPLE_RATE);
        return 1;
    }
    if (!left || left >= 0x7FFF0000) left = UINT32_MAX, has_length = 0; /* It was not known yet. */
    for (; left >= 2 * channels && fread(bytes, 2, channels, file) == channels; left -= 2 * channels) {
        const int16_t sample = mix(sample_at(bytes), sample_at(bytes + 2 * channels - 2));
        const int16_t *samples = &sample;
        size_t one = 1;
        while ((result = senone_push(&state, &samples, &one)) != NULL) failed |= print_result(result);
    }
    if (has_length && left >= 2 * channels)
        fprintf(stderr, "warning: %s: it ends before its header says.\n", path);
    else if (has_length && sound_follows(file))
        return fail(path, "it goes on past the length in its header. Repair it: "
                          "ffmpeg -ignore_length 1 -i FILE FIXED.wav");
    fclose(file);
    while ((result = senone_finish(&state)) != NULL) failed |= print_result(result);
    return failed;
}

#include <stdio.h>

/* Each function stays a call, so that a profile has a stack to show. */
#define CALLED __attribute__((noinline))

CALLED static unsigned hash(unsigned key) {
    unsigned table[256];
    for (int slot = 0; slot < 256; slot++) table[slot] = key = key * 31 + (key >> 7);
    return table[key % 256];
}

CALLED static unsigned lookup(unsigned key) { return hash(key) % 97; }

CALLED static unsigned handle(unsigned request) { return lookup(request) + 1; }

int main(void) {
    unsigned total = 0;
    for (unsigned request = 0; request < 1000000; request++) total += handle(request);
    return printf("%u\n", total) < 0;
}

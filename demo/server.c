#include <stdio.h>

int main(void) { return puts("listening") < 0; }

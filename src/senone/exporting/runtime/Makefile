# `make` builds the example for this computer. Firmware needs only senone*.c and senone*.h.
CFLAGS ?= -O2 -std=c99 -Wall -Wextra -Wconversion
SOURCES = senone.c senone_front_end.c senone_network.c senone_search.c senone_reader.c \
          senone_self_test.c senone_model.c

recognize: recognize.c $(SOURCES) senone.h senone_state.h senone_internal.h senone_model.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ recognize.c $(SOURCES)

clean:
	rm -f recognize

.PHONY: clean

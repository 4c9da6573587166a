/* What messages.c has beyond cli.h. */
#ifndef CLI_OUTPUT_MESSAGES_H
#define CLI_OUTPUT_MESSAGES_H

/* Ends the program with a message, as resize() does. */
__attribute__((noreturn)) void out_of_memory(void);

#endif

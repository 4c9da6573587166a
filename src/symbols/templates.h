/* Template arguments in demangled C++ and Rust names. sl_name_fold() is here too. */
#ifndef SYMBOLS_TEMPLATES_H
#define SYMBOLS_TEMPLATES_H

/* What stands for a folded list. */
#define TEMPLATE_FOLDED "<...>"

/* Just past the list that opens at @at; NULL if none does, or it never closes. */
const char *template_arguments_end(const char *at);

#endif

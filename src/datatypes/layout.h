#ifndef DATATYPES_LAYOUT_H
#define DATATYPES_LAYOUT_H

#include "datatypes/image.h"

/* Makes @type the one that its name stands for in @code, unless one is already. */
void layout_prefer(struct workshop *shop, const struct code *code, struct type *type);
/* As namer_layout(). */
const struct type_layout *layout_named(struct image *image, const char *name);

#endif

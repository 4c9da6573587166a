/* What to try next, given what a recording lost. */
#ifndef ANALYSIS_LOSS_REMEDIES_H
#define ANALYSIS_LOSS_REMEDIES_H

#include "analysis/loss/accounting.h"
#include "sightline_loss.h"

/* Fills in the remedies of @losses, which has its breaks. False when memory runs out. */
bool remedies_suggest(struct arena *arena, const struct recording *recording,
		      const struct loss_accounting *accounting, struct sl_losses *losses);

#endif

"""The test board: Linux's own CoreSight and SPE drivers, on modelled devices."""

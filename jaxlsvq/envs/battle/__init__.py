"""A data-driven battle simulator: SMAX on its stock maps, with air units and healers added."""

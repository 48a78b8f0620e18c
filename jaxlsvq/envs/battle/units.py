"""Unit figures. Distances are in map cells and times in seconds of SMAX's clock."""

from dataclasses import dataclass

TICK = 1 / 16
TICKS_PER_STEP = 8

GAME_SPEED = 1.4
"""SMAX's clock is StarCraft II's "Faster": the game's rates are multiplied by this."""

MIN_DAMAGE = 0.5
HEAL_RATE = 9.0 * GAME_SPEED
ENERGY_PER_HEALTH = 0.33
ENERGY_RATE = 0.5625 * GAME_SPEED
START_ENERGY = 50.0
MAX_ENERGY = 200.0


@dataclass(frozen=True)
class Unit:
    """One kind of unit. `reach` is centre to centre, for the weapon or for healing."""

    name: str
    health: float
    damage: float
    cooldown: float
    reach: float
    sight: float
    speed: float
    radius: float
    armour: float = 0.0
    armoured: bool = False
    bonus_vs_armoured: float = 0.0
    flies: bool = False
    hits_air: bool = True
    heals: bool = False
    biological: bool = True

    def damage_to(self, target: "Unit") -> float:
        """The health that one hit takes; 0 if this unit cannot hurt the target."""
        if self.heals or (target.flies and not self.hits_air):
            return 0.0
        return max(self.damage + self.bonus_vs_armoured * target.armoured - target.armour, MIN_DAMAGE)


SMAX_UNITS = (
    Unit("marine", health=45, damage=9, cooldown=0.61, reach=5, sight=9, speed=3.15, radius=0.375),
    Unit("marauder", health=125, damage=10, cooldown=1.07, reach=6, sight=10, speed=2.25, radius=0.5625),
    Unit("stalker", health=160, damage=13, cooldown=1.87, reach=6, sight=10, speed=4.13, radius=0.625),
    Unit("zealot", health=150, damage=8, cooldown=0.86, reach=2, sight=9, speed=3.15, radius=0.5),
    Unit("zergling", health=35, damage=5, cooldown=0.5, reach=2, sight=8, speed=4.13, radius=0.375),
    Unit("hydralisk", health=80, damage=12, cooldown=0.59, reach=5, sight=9, speed=3.15, radius=0.625),
)
"""The figures of JaxMARL 0.2.0's SMAX, in the order of its type bits."""

TERRAN_UNITS = (
    Unit(
        "marauder",
        health=125,
        damage=10,
        cooldown=1.5 / GAME_SPEED,
        reach=6,
        sight=10,
        speed=2.25 * GAME_SPEED,
        radius=0.5625,
        armour=1,
        armoured=True,
        bonus_vs_armoured=10,
        hits_air=False,
    ),
    Unit(
        "marine",
        health=45,
        damage=6,
        cooldown=0.8608 / GAME_SPEED,
        reach=5,
        sight=9,
        speed=2.25 * GAME_SPEED,
        radius=0.375,
    ),
    Unit(
        "medivac",
        health=150,
        damage=0,
        cooldown=1,  # Never used: it has no weapon.
        reach=5,
        sight=11,
        speed=2.75 * GAME_SPEED,
        radius=0.75,
        armour=1,
        armoured=True,
        flies=True,
        heals=True,
        biological=False,
    ),
)
"""The figures of StarCraft II 4.6.2, in the order of SMAC's type bits."""

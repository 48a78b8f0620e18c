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
SHIELD_RATE = 2 * GAME_SPEED
SHIELD_DELAY = 10 / GAME_SPEED
BETWEEN_HITS = 0.28 / GAME_SPEED

PURSUIT_RANGE = 6
"""A melee unit can be ordered to attack anyone this near, and then walks to them."""

NOTICE_RANGE = 5
"""An enemy melee unit goes for anyone this near."""


@dataclass(frozen=True)
class Unit:
    """One kind of unit. `reach`, to hit or to heal, is edge to edge if `melee`, else centre to centre."""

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
    shield: float = 0.0
    regeneration: float = 0.0
    hits: int = 1
    melee: bool = False

    @property
    def order_range(self) -> float:
        return max(PURSUIT_RANGE, self.reach) if self.melee else self.reach

    @property
    def notice_range(self) -> float:
        return max(NOTICE_RANGE, self.reach) if self.melee else self.reach

    @property
    def hits_twice(self) -> bool:
        return self.hits == 2

    def damage_to(self, target: "Unit", on_shield: bool = False) -> float:
        """What one hit takes from health, or from a shield, which has no armour; 0 if it cannot hit."""
        if self.heals or (target.flies and not self.hits_air):
            return 0.0
        armour = 0 if on_shield else target.armour
        return max(self.damage + self.bonus_vs_armoured * target.armoured - armour, MIN_DAMAGE)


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

GAME_UNITS = (
    *TERRAN_UNITS,
    Unit(
        "stalker",
        health=80,
        shield=80,
        damage=10,
        cooldown=1.44 / GAME_SPEED,
        reach=6,
        sight=10,
        speed=2.9531 * GAME_SPEED,
        radius=0.625,
        armour=1,
        armoured=True,
        bonus_vs_armoured=4,
        biological=False,
    ),
    Unit(
        "zealot",
        health=100,
        shield=50,
        damage=8,
        hits=2,
        cooldown=1.2 / GAME_SPEED,
        reach=0.1,
        melee=True,
        sight=9,
        speed=2.25 * GAME_SPEED,
        radius=0.5,
        armour=1,
        hits_air=False,
    ),
    Unit(
        "zergling",
        health=35,
        regeneration=0.2734 * GAME_SPEED,
        damage=5,
        cooldown=0.696 / GAME_SPEED,
        reach=0.1,
        melee=True,
        sight=8,
        speed=2.9531 * GAME_SPEED,
        radius=0.375,
        hits_air=False,
    ),
)

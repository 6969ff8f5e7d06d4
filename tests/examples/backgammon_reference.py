"""A second implementation of backgammon, on an array and by another way of listing turns.

A state is an int8 array, always seen by the player to move, who goes from 24 down to 1:
1..24 the points (own checkers positive), 25 own bar, 0 the other's bar (negative), 26 own checkers off,
27 the other's (negative), 28 and 29 the dice still to play (0, 0 while they are in the air),
30 the moves left.
A step is 8 * point + die. A turn is up to four steps, a byte each. 0 is a pass.
"""

import numpy as np

from qarena.games.kit import mix

BAR, OFF, OTHER_OFF, HIGH, LOW, LEFT = 25, 26, 27, 28, 29, 30


def can_step(s, point, die):
    if s[point] <= 0 or (s[BAR] > 0 and point != BAR):
        return False
    if point > die:
        return s[point - die] >= -1
    return all(s[p] <= 0 for p in range(7 if point == die else point + 1, 26))


def step(s, point, die):
    """Moves a checker in place, and says whether it hit."""
    s[point] -= 1
    if point <= die:
        s[OFF] += 1
        return False
    if s[point - die] == -1:
        s[point - die] = 1
        s[0] -= 1
        return True
    s[point - die] += 1
    return False


def undo(s, point, die, hit):
    s[point] += 1
    if point <= die:
        s[OFF] -= 1
    elif hit:
        s[point - die] = -1
        s[0] += 1
    else:
        s[point - die] -= 1


def hand_over(s):
    """Turns the board round in place, and puts the dice in the air."""
    for p in range(13):
        s[p], s[25 - p] = -s[25 - p], -s[p]
    s[OFF], s[OTHER_OFF] = -s[OTHER_OFF], -s[OFF]
    s[HIGH] = s[LOW] = s[LEFT] = 0


def fold(s):
    key = 0
    for start in range(0, 32, 8):
        word = 0
        for p in range(start, start + 8):
            word = word << 5 | int(s[p]) + 15
        key = mix(key ^ word)
    return key


def doubles(s, die, actions):
    count, longest = 0, 0
    points, hits = np.zeros(5, np.int64), np.zeros(4, np.bool_)
    depth, code, points[0] = 0, 0, 25
    while depth >= 0:
        point = int(points[depth])
        if point == 0 or depth == 4:
            depth -= 1
            if depth >= 0:
                undo(s, points[depth], die, hits[depth])
                code &= (1 << 8 * depth) - 1
                points[depth] -= 1
        elif can_step(s, point, die):
            hits[depth] = step(s, point, die)
            code |= (8 * point + die) << 8 * depth
            depth += 1
            points[depth] = point
            if depth > longest:
                count, longest = 0, depth
            if depth == longest:
                actions[count] = code
                count += 1
        else:
            points[depth] -= 1
    return count


def mixed(s, high, low, actions):
    count, seen = 0, np.empty(512, np.int64)
    for order in range(2):
        first, second = (low, high) if order else (high, low)
        for a in range(25, 0, -1):
            if can_step(s, a, first):
                hit_a = step(s, a, first)
                for b in range(a, 0, -1):
                    if can_step(s, b, second):
                        hit_b = step(s, b, second)
                        key, new = fold(s), True
                        for i in range(count):
                            if seen[i] == key:
                                new = False
                        if new:
                            seen[count], actions[count] = key, 8 * a + first | (8 * b + second) << 8
                            count += 1
                        undo(s, b, second, hit_b)
                undo(s, a, first, hit_a)
    for die in (high, low):
        if count == 0:
            for a in range(25, 0, -1):
                if can_step(s, a, die):
                    actions[count] = 8 * a + die
                    count += 1
    return count


class Reference:
    def over(self, s):
        return s[OTHER_OFF] == -15

    def legal(self, s, actions):
        if self.over(s):
            return 0
        high, low = int(s[HIGH]), int(s[LOW])
        count = doubles(s.copy(), high, actions) if high == low else mixed(s.copy(), high, low, actions)
        if count == 0:
            actions[0] = 0
        return max(count, 1)

    def play(self, s, action):
        after = s.copy()
        for shift in range(0, 32, 8):
            code = action >> shift & 255
            if code:
                step(after, code >> 3, code & 7)
        hand_over(after)
        return after, 1.0 if after[OTHER_OFF] == -15 else 0.0

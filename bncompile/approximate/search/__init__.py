"""Guaranteed bounds and ranked explanations, by searching the possible worlds.

Problem ─▶ Space ─order, guide─▶ Tree ─┬▶ best_first, depth_first ─▶ Tally ─▶ Bounds
                                       └▶ ranking ─▶ Explanation
"""

"""Weighted rows on their way down a tree, where one that lacks a value enters every branch."""

cimport cython
from libc.stdint cimport int32_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from sklin._kernels.tree.arena cimport Arena
from sklin._kernels.tree.tolerance cimport exceeds

import numpy as np


def list_members(rows, labels, weights):
    """The bytes of an array of `Member`."""
    members = np.empty(len(rows), [("row", np.uint32), ("label", np.int32), ("weight", float)])
    members["row"], members["label"], members["weight"] = rows, labels, weights
    return members.view(np.uint8)


@cython.final
cdef class Descent:
    """A depth-first walk without recursion: a stack of visits, and a stack of their members.

    Dividing a node orders its members by branch, so a child is a range of its parent. Only a child
    that gets parts of rows needs a copy, which is made when its turn comes.
    """

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t most_branches):
        self.arena = Arena()
        self.branches = <int32_t*>self.arena.take(n_rows * sizeof(int32_t))
        self.spare = <Member*>self.arena.take(n_rows * sizeof(Member))
        self.bounds = <Py_ssize_t*>self.arena.take((most_branches + 3) * sizeof(Py_ssize_t))
        self.weights = <double*>self.arena.take(most_branches * sizeof(double))

    def __dealloc__(self):
        free(self.members)
        free(self.visits)

    cdef Member* claim(self, Py_ssize_t size) except NULL nogil:
        """Room for `size` members on top of the stack. Pointers to the others become invalid."""
        self.top += size
        if self.top >= self.member_room:
            self.members = <Member*>_enlarged(self.members, (2 * self.top + 1) * sizeof(Member))
            self.member_room = 2 * self.top + 1
        return self.members + self.top - size

    cdef int push(self, Visit visit) except -1 nogil:
        if self.n_visits == self.visit_room:
            self.visits = <Visit*>_enlarged(self.visits, (2 * self.n_visits + 64) * sizeof(Visit))
            self.visit_room = 2 * self.n_visits + 64
        visit.top = self.top
        self.visits[self.n_visits] = visit
        self.n_visits += 1
        return 0

    cdef int pop(self, Visit* visit) except -1 nogil:
        """Take the latest visit, and make all its members one range."""
        self.n_visits -= 1
        visit[0] = self.visits[self.n_visits]
        self.top = visit.top
        if not visit.n_missing:
            return 0
        cdef Member* joined = self.claim(visit.size + visit.n_missing)
        cdef const Member* missing = self.members + visit.missing_start
        cdef double share = visit.share
        cdef Py_ssize_t i
        memcpy(joined, self.members + visit.start, visit.size * sizeof(Member))
        joined += visit.size
        for i in range(visit.n_missing):
            joined[i] = Member(missing[i].row, missing[i].label, missing[i].weight * share)
        visit.start, visit.size, visit.n_missing = visit.top, visit.size + visit.n_missing, 0
        return 0

    cdef Py_ssize_t divide(self, const Visit* visit, Py_ssize_t n_branches) noexcept nogil:
        """Order a node's members by `branches`, stably. Return how many lack the value.

        Those have the branch `n_branches`.
        """
        cdef Member* members = self.members + visit.start
        cdef Member* spare = self.spare
        cdef const int32_t* branches = self.branches
        cdef Py_ssize_t* bounds = self.bounds
        cdef Py_ssize_t i, branch, size = visit.size
        self.n_branches = n_branches
        if n_branches == 2:
            _divide_in_two(members, size, branches, spare, bounds)
        else:
            memset(bounds, 0, (n_branches + 3) * sizeof(Py_ssize_t))
            for i in range(size):
                bounds[branches[i] + 2] += 1
            for branch in range(2, n_branches + 2):
                bounds[branch] += bounds[branch - 1]
            for i in range(size):
                branch = branches[i] + 1
                spare[bounds[branch]] = members[i]
                bounds[branch] += 1
            memcpy(members, spare, size * sizeof(Member))
        for branch in range(n_branches + 2):
            bounds[branch] += visit.start
        if bounds[n_branches + 1] > bounds[n_branches]:
            self.weigh_branches()
        return bounds[n_branches + 1] - bounds[n_branches]

    cdef void weigh_branches(self) noexcept nogil:
        cdef const Member* members = self.members
        cdef Py_ssize_t i, branch, stop
        cdef double even, odd
        for branch in range(self.n_branches):
            i, stop, even, odd = self.bounds[branch], self.bounds[branch + 1], 0, 0
            while i + 1 < stop:
                even += members[i].weight
                odd += members[i + 1].weight
                i += 2
            self.weights[branch] = even + odd + (members[i].weight if i < stop else 0)

    cdef Visit branch_visit(self, Py_ssize_t branch, double known_weight) noexcept nogil:
        """What enters a branch of the node just divided. `known_weight` is the sum of `weights`."""
        cdef Visit visit
        cdef const Py_ssize_t* missing = self.bounds + self.n_branches
        visit.start, visit.size = self.bounds[branch], self.bounds[branch + 1] - self.bounds[branch]
        visit.missing_start, visit.n_missing, visit.share = missing[0], 0, 0
        if missing[1] > missing[0] and exceeds(self.weights[branch] / known_weight, 0):
            visit.n_missing = missing[1] - missing[0]
            visit.share = self.weights[branch] / known_weight
        return visit


cdef inline void _divide_in_two(
    Member* members, Py_ssize_t size, const int32_t* branches, Member* spare, Py_ssize_t* bounds
) noexcept nogil:
    """Each member is written to all three groups, and only its own moves on: no jump is taken."""
    cdef Py_ssize_t i, n_first = 0, n_second = 0, n_missing = 0
    cdef Member* last = spare + size - 1
    cdef Member member
    cdef int32_t branch
    for i in range(size):
        member, branch = members[i], branches[i]
        members[n_first] = spare[n_second] = last[-n_missing] = member
        n_first += branch == 0
        n_second += branch & 1
        n_missing += branch >> 1
    memcpy(members + n_first, spare, n_second * sizeof(Member))
    for i in range(n_missing):
        members[n_first + n_second + i] = last[-i]
    bounds[0], bounds[1], bounds[2], bounds[3] = 0, n_first, n_first + n_second, size


cdef void* _enlarged(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if not memory:
        with gil:
            raise MemoryError()
    return memory

package orchestrate

import "slices"

// schedule starts each item as soon as all that come before it have ended, at most
// jobs at a time, earlier items first. One that fails is reported to all that
// follow it, which are never started.
func schedule[T comparable](items []T, jobs int, before func(T) []T, run func(T) bool, skip func(item, cause T)) {
	type ending struct {
		item      T
		succeeded bool
	}
	place, waitingFor, followers := map[T]int{}, map[T]int{}, map[T][]T{}
	var ready []T
	for i, item := range items {
		place[item], waitingFor[item] = i, len(before(item))
		for _, earlier := range before(item) {
			followers[earlier] = append(followers[earlier], item)
		}
		if waitingFor[item] == 0 {
			ready = append(ready, item)
		}
	}
	skipped := map[T]bool{}
	var abandon func(item, cause T)
	abandon = func(item, cause T) {
		for _, follower := range followers[item] {
			if !skipped[follower] {
				skipped[follower] = true
				skip(follower, cause)
				abandon(follower, cause)
			}
		}
	}
	endings := make(chan ending)
	for running := 0; running > 0 || len(ready) > 0; running-- {
		slices.SortFunc(ready, func(a, b T) int { return place[a] - place[b] })
		for ; running < jobs && len(ready) > 0; running, ready = running+1, ready[1:] {
			go func(item T) { endings <- ending{item, run(item)} }(ready[0])
		}
		ended := <-endings
		if !ended.succeeded {
			abandon(ended.item, ended.item)
			continue
		}
		for _, follower := range followers[ended.item] {
			if waitingFor[follower]--; waitingFor[follower] == 0 {
				ready = append(ready, follower)
			}
		}
	}
}

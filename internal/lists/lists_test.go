package lists_test

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

func TestResultsKeepTheirOrderAndTheInputStays(t *testing.T) {
	words := []string{"b", "aa", "b", "c"}
	isShort := func(word string) bool { return len(word) == 1 }
	first, _ := lists.Find(words, func(word string) bool { return !isShort(word) })
	_, found := lists.Find(words, func(string) bool { return false })
	fixture.Equal(t, []any{
		lists.Where(words, isShort), lists.Except(words, isShort), lists.Distinct(words), lists.Sorted(words), first, found,
		lists.FlatMap(words, func(word string) []string { return strings.Split(word, "") }), lists.Set(words)["c"],
		lists.Set(words)["d"],
	}, []any{
		[]string{"b", "b", "c"}, []string{"aa"}, []string{"b", "aa", "c"}, []string{"aa", "b", "c"}, "aa", false,
		[]string{"b", "a", "a", "b", "c"}, true, false,
	})
	fixture.Equal(t, []bool{lists.All(words, isShort), lists.All(words[2:], isShort), lists.All(nil, isShort)},
		[]bool{false, true, true})
	byInitial := lists.Group(words, func(word string) string { return word[:1] })
	fixture.Equal(t, lists.Keys(byInitial), []string{"a", "b", "c"})
	fixture.Equal(t, lists.Values(byInitial), [][]string{{"aa"}, {"b", "b"}, {"c"}})
	fixture.Equal(t, words, []string{"b", "aa", "b", "c"})
}

package pool

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

// pairs reads "a=1 b=2".
func pairs(text string) map[string]string {
	result := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		result[key] = value
	}
	return result
}

func TestAssign(t *testing.T) {
	for name, c := range map[string]struct{ keys, values, pinned, held, want, err string }{
		"sorted keys":       {"foo bar baz", "3 1 2", "", "", "bar=3 baz=1 foo=2", ""},
		"freed comes last":  {"b c", "1 2 3", "", "a=1 b=2", "b=2 c=3", ""},
		"freed if need be":  {"b c", "1 2", "", "a=1 b=2", "b=2 c=1", ""},
		"pinned":            {"a b", "1 2", "b=1", "", "a=2 b=1", ""},
		"repinned":          {"a b", "1 2 3", "a=2", "a=1", "a=2 b=3", ""},
		"exhausted":         {"a b c", "1", "", "", "", `leave none for "b", "c"`},
		"duplicate":         {"a", "1 1", "", "", "", `"1" is in the pool more than once`},
		"leased and gone":   {"a", "2", "", "a=1", "", `"1" has left the pool while "a"`},
		"pinned to a lease": {"a b", "1 2", "b=1", "a=1", "", `"a" and "b" would both have the value "1"`},
		"pinned outside":    {"a", "1", "a=9", "", "", "not in the pool"},
		"pinned stranger":   {"a", "1 2", "z=2", "", "", "not among the keys"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Assign(Request{strings.Fields(c.keys), strings.Fields(c.values), pairs(c.pinned)}, pairs(c.held))
			fixture.Error(t, err, c.err)
			fixture.Equal(t, got, pairs(c.want))
		})
	}
}

func TestRandomHistories(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		values, held := []string{"v0", "v1", "v2"}, map[string]string{}
		for step := range 30 {
			var keys []string
			for key := range 8 {
				if random.IntN(2) == 0 {
					keys = append(keys, fmt.Sprint("k", key))
				}
			}
			if random.IntN(4) == 0 {
				values = append(values, fmt.Sprint("v", len(values)))
			}
			random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
			request := Request{Keys: keys, Values: values}
			got, err := Assign(request, held)
			if (err != nil) != (len(keys) > len(values)) {
				t.Fatalf("seed %d step %d: %d keys, %d values: %v", seed, step, len(keys), len(values), err)
			} else if err != nil {
				continue
			}
			unique := len(slices.Compact(slices.Sorted(maps.Values(got)))) == len(keys) && len(got) == len(keys)
			stable := !slices.ContainsFunc(keys, func(key string) bool { return held[key] != "" && held[key] != got[key] })
			if converged := maps.Equal(fixture.Must(Assign(request, got)), got); !unique || !stable || !converged {
				t.Fatalf("seed %d step %d: from %v to %v: unique %v, stable %v, converged %v", seed, step, held, got, unique,
					stable, converged)
			}
			held = got
		}
	}
}

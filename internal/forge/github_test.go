package forge

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-github/v93/github"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestPatiently(t *testing.T) {
	status := func(code int) func() error {
		return func() error { return &github.ErrorResponse{Response: &http.Response{StatusCode: code}} }
	}
	resetIn := func(wait time.Duration) func() error {
		return func() error {
			return &github.RateLimitError{Rate: github.Rate{Reset: github.Timestamp{Time: time.Now().Add(wait)}}}
		}
	}
	slowDown := func(wait *time.Duration) func() error {
		return func() error { return &github.AbuseRateLimitError{RetryAfter: wait} }
	}
	for name, c := range map[string]struct {
		failure      func() error
		times, calls int
		waited       time.Duration
	}{
		"refused":            {status(http.StatusForbidden), 1, 1, 0},
		"its own failure":    {status(http.StatusBadGateway), 2, 3, 6 * time.Second},
		"never succeeds":     {status(http.StatusTooManyRequests), 99, mostTries, 30 * time.Second},
		"until the reset":    {resetIn(time.Minute), 1, 2, 61 * time.Second},
		"a reset too far":    {resetIn(time.Hour), 1, 1, 0},
		"as long as it asks": {slowDown(new(7 * time.Second)), 1, 2, 7 * time.Second},
		"it names no time":   {slowDown(nil), 1, 2, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { // its clock is simulated
				start, calls := time.Now(), 0
				err := patiently(t.Context(), func() error {
					if calls++; calls > c.times {
						return nil
					}
					return c.failure()
				})
				fixture.Equal(t, []any{calls, time.Since(start), err == nil}, []any{c.calls, c.waited, c.calls > c.times})
			})
		})
	}
}

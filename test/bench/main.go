//go:build unix

// Command bench times tfstage beside its peers in alternating runs, and prints
// Markdown tables of the medians. Arguments pick workloads by part of their name.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"tfstage.internal/tfstage/test/testbed"
)

var rounds = flag.Int("rounds", 5, "how many times each program runs")

// sample is one timed run.
type sample struct {
	seconds float64
	// processes counts Terraform's, and providers the starts of providers.
	processes, providers int
	megabytes            int64
}

// bench makes sandboxes, and ends the program when a command fails.
type bench struct {
	tools   *testbed.Tools
	dirs    []string
	servers []*exec.Cmd
	hasAWS  bool
	// counting has Terraform log, which would spoil a timed run.
	counting bool
}

func main() {
	flag.Parse()
	os.Exit(testbed.Main(func(tools *testbed.Tools) int {
		b := &bench{tools: tools, hasAWS: tools.AddRealProvider("hashicorp/aws")}
		fmt.Printf("%s %s, %d cores, median of %d alternating runs.\n\n", tools.Terraform.Name(), tools.Terraform.Version,
			runtime.NumCPU(), *rounds)
		b.speed()
		b.scale()
		return 0
	}))
}

func wanted(name string) bool {
	return flag.NArg() == 0 || slices.ContainsFunc(flag.Args(),
		func(part string) bool { return strings.Contains(name, part) })
}

func (b *bench) check(err error) {
	if err != nil {
		b.clean()
		log.Fatal(err)
	}
}

func (b *bench) clean() {
	for _, dir := range b.dirs {
		_ = os.RemoveAll(dir)
	}
	for _, server := range b.servers {
		_, _ = server.Process.Kill(), server.Wait()
	}
	b.dirs, b.servers = nil, nil
}

// sandbox holds files in which @WORK@ stands for its folder.
func (b *bench) sandbox(files map[string]string) *testbed.Sandbox {
	top, err := os.MkdirTemp("", "bench")
	b.check(err)
	b.dirs = append(b.dirs, top)
	s, err := b.tools.NewSandbox(top, filepath.Join(top, "work"))
	b.check(err)
	for name, content := range files {
		b.check(s.Write(map[string]string{name: strings.ReplaceAll(content, "@WORK@", s.Work)}))
	}
	return s
}

// run times command lines, one after another.
func (b *bench) run(s *testbed.Sandbox, lines ...string) sample {
	s.ClearLogs()
	var measured sample
	log := filepath.Join(s.Top, "terraform.log")
	if _ = os.Remove(log); b.counting {
		s.Env = append(s.Env, "TF_LOG_CORE=debug", "TF_LOG_PROVIDER=debug", "TF_LOG_PATH="+log)
	}
	started := time.Now()
	for _, line := range lines {
		cmd := s.Command(strings.Fields(line)...)
		if result := testbed.Finish(cmd); result.Status != 0 {
			b.check(fmt.Errorf("%s: exit status %d\n%s", line, result.Status, result.Said()))
		}
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			measured.megabytes = usage.Maxrss / map[bool]int64{false: 1 << 10, true: 1 << 20}[runtime.GOOS == "darwin"]
		}
	}
	measured.seconds, measured.processes = time.Since(started).Seconds(), len(s.Commands(""))
	logged, _ := os.ReadFile(log) // there is none in a timed run
	measured.providers = strings.Count(string(logged), "provider: starting plugin:")
	return measured
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare alternates two runs, each going first in turn. It returns the median of
// each, and the median of their ratios.
func compare(ours, theirs func() sample) (our, their sample, ratio float64) {
	var ourTimes, theirTimes, ratios []float64
	for round := range *rounds {
		if round%2 == 0 {
			our, their = ours(), theirs()
		} else {
			their, our = theirs(), ours()
		}
		ourTimes, theirTimes, ratios = append(ourTimes, our.seconds), append(theirTimes, their.seconds),
			append(ratios, our.seconds/their.seconds)
	}
	our.seconds, their.seconds = median(ourTimes), median(theirTimes)
	return our, their, median(ratios)
}

package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// These match the lines of cobra's help.
var (
	commandLine  = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	flagLine     = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)( \S+)?.*$`)
	defaultValue = regexp.MustCompile(`\(default ("[^"]*"|true|[0-9][^ )]*)\)$`)
)

func checkCommands(releasedBinary, binary string) error {
	released, today := promises{}, promises{}
	if err := addCommand(released, releasedBinary); err != nil {
		return err
	}
	if err := addCommand(today, binary); err != nil {
		return err
	}
	return compare("commands and flags", released, today)
}

// addCommand adds a command, its flags and the commands beneath it, as their help shows them.
func addCommand(found promises, binary string, words ...string) error {
	help, err := readHelp(binary, words...)
	if err != nil {
		return err
	}
	command := strings.TrimSpace("weir " + strings.Join(words, " "))
	found[command] = anyForm
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		line, short, long, value := match[0], match[1], match[2], match[3]
		name := command + " " + long
		found[name] = "a flag with a value"
		if value == "" {
			found[name] = "a flag with no value"
		}
		if short != "" {
			found[command+" "+short] = long
		}
		if given := defaultValue.FindStringSubmatch(line); given != nil {
			found["the default of "+name] = given[1]
		}
	}
	for _, match := range commandLine.FindAllStringSubmatch(help, -1) {
		if match[1] == "weir" || match[1] == "help" { // a line of usage, or cobra's own
			continue
		}
		if err := addCommand(found, binary, slices.Concat(words, match[1:])...); err != nil {
			return err
		}
	}
	return nil
}

// readHelp leaves out the prose before the usage.
func readHelp(binary string, words ...string) (string, error) {
	out, err := exec.Command(binary, slices.Concat(words, []string{"--help"})...).Output()
	if err != nil {
		return "", fmt.Errorf("%s %s --help: %w", binary, strings.Join(words, " "), err)
	}
	_, help, _ := strings.Cut(string(out), "Usage:")
	return help, nil
}

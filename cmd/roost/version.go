package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// A release build sets these with -ldflags "-X main.version=...". In a clone, Go records the commit by itself.
var (
	version = "0.1.1"
	commit  = "unknown"
)

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println(versionLine())
	return err
}

func versionLine() string {
	commit, modified := commit, ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				modified = "+modified"
			}
		}
	}
	return fmt.Sprintf("roost %s (commit %.12s%s, %s %s/%s)", version, commit, modified, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

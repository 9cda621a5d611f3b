//go:build !linux

package main

import "errors"

func relaxTimers() error { return errors.ErrUnsupported }

//go:build !linux

package rig

import "errors"

func rerunIsolated() error { return errors.New("only Linux has them") }

func raiseLoopback() {}

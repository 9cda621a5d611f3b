package main

import (
	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

// completionCommand prints what makes the user's login shell call answerCompletion.
type completionCommand struct{}

func (completionCommand) Run(ctx *kong.Context) error {
	return new(kongplete.InstallCompletions).BeforeApply(ctx)
}

// answerCompletion prints the candidates and exits, if a shell is asking.
func answerCompletion(parser *kong.Kong) {
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]complete.Predictor{
		"file": complete.PredictFiles("*"),
		"dir":  complete.PredictDirs("*"),
	}))
}

//go:build unix

package main

import (
	"context"
	"net"
	"os/exec"
	"strings"

	"tfstage.internal/tfstage/test/testbed"
)

const twoParameters = `terraform {
  required_providers { aws = { source = "hashicorp/aws" } }
}
variable "v" { default = 0 }
provider "aws" { region = "us-east-1" }
resource "aws_ssm_parameter" "region" {
  name           = "region"
  type           = "String"
  insecure_value = "eu-west-1"
}
provider "aws" {
  alias  = "second"
  region = aws_ssm_parameter.region.insecure_value
}
resource "aws_ssm_parameter" "second" {
  provider = aws.second
  name     = "second"
  type     = "String"
  value    = "v${var.v}"
}
`

// onAWS runs a workload with the real provider, against a moto of its own.
func (b *bench) onAWS(kind func(map[string]string, string, ...string) func() func() sample,
	line string) func() func() sample {
	return func() func() sample {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		b.check(err)
		address := listener.Addr().String()
		b.check(listener.Close())
		_, port, _ := net.SplitHostPort(address)
		moto := exec.CommandContext(context.Background(), "moto_server", "--host=127.0.0.1", "--port="+port)
		b.check(moto.Start())
		b.servers = append(b.servers, moto)
		testbed.Await(func() bool {
			connection, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
			return err == nil && connection.Close() == nil
		})
		env := strings.Join(testbed.AWSEnv("http://"+address), " ") + " "
		return kind(map[string]string{"main.tf": twoParameters}, env+"tfstage apply -auto-approve", env+line)()
	}
}

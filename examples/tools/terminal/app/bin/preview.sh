#!/bin/sh
echo previewed

cmake_minimum_required(VERSION 3.22)
project(app C)
find_package(spry 0.1 REQUIRED)

add_executable(app main.c)
spry_generate(app calculator.thrift)

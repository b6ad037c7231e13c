-- Run once, when PostgreSQL's volume is new. The agent gets an ordinary role, not the superuser.
\getenv password STORE_PASSWORD
create role almanac login password :'password';
create database almanac owner almanac;

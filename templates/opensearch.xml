{% load static %}<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>HLD Search</ShortName>
  <Description>Search runbooks and fleet notes</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image width="16" height="16" type="image/svg+xml">{{ origin }}{% static 'hldsearch/icon.svg' %}</Image>
  <Url type="text/html" method="get" template="{{ origin }}/?q={searchTerms}"/>
</OpenSearchDescription>

def test_an_article_comes_without_its_clutter(scrape, site):
    story = [f"Paragraph {n} tells at some length what the council decided." * 3 for n in range(6)]
    links = "".join(f'<li><a href="/{n}">Celebrity gossip {n}</a></li>' for n in range(20))
    html = f"""<title>Council</title><div class="menu"><ul>{links}</ul></div><div class="story">
        <h1>Council</h1><p>{"</p><p>".join(story)} See <a href="../vote?x=1">the vote</a>.</p></div>
        <div class="footer">All rights reserved</div>"""
    text = scrape(html)
    assert all(paragraph in text for paragraph in story)
    assert f"[the vote]({site.url}/vote?x=1)" in text
    assert "gossip" not in text
    assert "gossip" in scrape(html, {"full": True})


def test_a_manual_keeps_its_headings_and_code(scrape, site):
    text = scrape("""<base href="/docs/"><nav>Menu</nav><h1>Lists<a href="#top">¶</a></h1>
        <h2>Making one</h2><pre><code class="language-java">List&lt;String&gt; a;
    a.add("x");</code></pre></body><h2>Limits</h2><p>2<sup>31</sup>, says <a href="b">B</a></p>
        <table><tr><th>Id</th></tr><tr><td>007</td></tr></table>""")
    assert text.startswith("# Lists\n\n## Making one\n")
    assert '```java\nList<String> a;\n    a.add("x");\n```' in text
    assert f"## Limits\n\n2^31, says [B]({site.url}/docs/b)" in text
    assert "| 007 |" in text
    assert "Menu" not in text

"""In Chromium: shares for each group, and the difference between two."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect


def test_a_goal_by_region_is_set_and_the_regions_and_months_are_compared(serve, make, visit):
    rng = np.random.default_rng(0)
    region = rng.choice(["north", "<b>south</b>"], 300)
    says_yes = rng.random(300) < np.where(region == "north", 0.2, 0.7)
    created = [f"2024-{month:02}-15" for month in rng.integers(1, 4, 300)]
    rows = pd.DataFrame({"x": rng.normal(size=300) + 3 * says_yes, "region": region, "created": created})
    project = make(rows, ["yes", "no"], encoder=None)
    page = visit(serve(project), "#progress")
    page.button("Set a goal").click()
    page.get_by_label("Goal", exact=True).and_(page.locator("select")).select_option("shares")
    page.get_by_label("Target").fill("10")
    page.locator("dialog").get_by_label("Groups").select_option("region")
    page.button("Save").click()
    expect(page.locator(".goal-text")).to_contain_text("in each group by region")
    while not project.status().goal.met:
        project.tell({id_: "yes" if says_yes[id_] else "no" for id_ in project.ask(40, "bo").ids}, "bo")

    def estimate(title, name):
        table = page.locator(".intervals", has=page.get_by_role("columnheader", name=title, exact=True))
        cell = table.get_by_role("row", name=name).get_by_role("cell").first
        return float(cell.inner_text().replace("\N{MINUS SIGN}", "-").rstrip("%")) / 100

    expect(page.locator(".goal-text")).to_contain_text("Goal met")
    page.get_by_label("First group").select_option("north")
    page.get_by_label("Second group").select_option("<b>south</b>")
    difference = project.shares("region", ("north", "<b>south</b>")).loc["yes", "difference"]
    assert estimate("Difference", "yes") == pytest.approx(difference, abs=0.001)
    share = project.shares("region").loc[("<b>south</b>", "yes"), "share"]
    assert estimate("yes", "<b>south</b>") == pytest.approx(share, abs=0.001)

    page.get_by_label("Groups", exact=True).select_option("created:month")
    share = project.shares("created:month").loc[("2024-03", "no"), "share"]
    assert estimate("no", "2024-03") == pytest.approx(share, abs=0.001)
    expect(page.get_by_role("columnheader", name="Difference")).to_have_count(0)


def test_a_wave_with_no_random_rows_has_no_estimate_in_any_region(serve, make, visit):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=120), "region": rng.choice(["north", "south"], 120)})
    project = make(rows[:80], ["yes", "no"], encoder=None)
    answers = pd.Series(np.where(rows.x > 0, "yes", "no"))
    project.tell(answers[:30])
    project.tell(answers[project.check(30).ids])
    project.append(rows[80:])
    project.set_goal("shares:within=0.2,by=region,file")
    page = visit(serve(project), "#progress")
    expect(page.get_by_label("Groups", exact=True)).to_have_value("region,file")
    page.get_by_label("Groups", exact=True).select_option("file,region")
    expect(page.get_by_role("row", name="2, north").first).to_contain_text("unknown")
    expect(page.get_by_role("row", name="1, north").first).not_to_contain_text("unknown")
